"""The half of consumers.py that runs in a consumer's environment: `python consume.py FORMAT REPORT PATH...`."""

import json
import sys
from pathlib import Path


def cvat(export, back):
    import datumaro

    dataset = datumaro.Dataset.import_from(export, "coco_person_keypoints")
    dataset.export(back, "coco_person_keypoints", save_media=True)


def huggingface(export):
    import datasets

    datasets.disable_progress_bars()
    splits = datasets.load_dataset(export)
    return {name: [row | {"image": row["image"].size} for row in split] for name, split in splits.items()}


def mmpose(config_file):
    from mmengine import Config, init_default_scope
    from mmengine.runner import Runner
    from mmpose.datasets import CocoDataset
    from mmpose.registry import METRICS

    config, report = Config.fromfile(config_file), {"limbs": {}, "ap": float("nan")}
    init_default_scope(config.default_scope)
    for split in ("train", "val", "test"):
        if not (settings := config[f"{split}_dataloader"]):
            continue
        loader = Runner.build_dataloader(settings | {"num_workers": 0, "batch_size": 8})
        assert next(iter(loader))["inputs"][0].shape == (3, *config.codec.input_size)
        report["limbs"][split] = len(loader.dataset)
        report["flip_indices"] = loader.dataset.metainfo["flip_indices"]
        if split == "val":
            report["ap"] = _score_of_labels(loader.dataset, METRICS.build(config.val_evaluator))
    train = config.train_dataloader.dataset
    options = {key: value for key, value in train.get("datasets", [train])[0].items() if key != "type"}
    steps = [
        {"type": "LoadImage"},
        {"type": "BottomupRandomAffine", "input_size": (128, 128)},
        {"type": "BottomupGetHeatmapMask"},
    ]
    bottom_up = CocoDataset(**options | {"data_mode": "bottomup", "pipeline": steps})
    assert all("heatmap_mask" in bottom_up[index] for index in range(min(40, len(bottom_up))))
    return report


def _score_of_labels(dataset, metric):
    metric.dataset_meta = dataset.metainfo
    for index in range(len(dataset)):
        limb = dataset.get_data_info(index)
        truth = {"bbox_scores": limb["bbox_score"]}
        found = {"keypoints": limb["keypoints"], "keypoint_scores": limb["keypoints_visible"]}
        metric.process([], [limb | {"gt_instances": truth, "pred_instances": found}])
    return metric.evaluate(len(dataset))["coco/AP"]


if __name__ == "__main__":
    name, report_file, *paths = sys.argv[1:]
    result = {"cvat": cvat, "huggingface": huggingface, "mmpose": mmpose}[name](*paths)
    Path(report_file).write_text(json.dumps(result))
