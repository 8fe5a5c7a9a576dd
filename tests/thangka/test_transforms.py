import json
import pickle
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import shapely
import torch
from helpers import ARM, HEAD, SCHEMA, assert_same_limbs, contents, invoke, limbs, painting
from torchvision import tv_tensors
from torchvision.transforms import v2

import thangka
from thangka.torchvision_steps import TorchvisionPipeline
from thangka.transforms import Age, Pipeline, Robe, Wear
from thangka.transforms.offline import A
from thangka.transforms.saved import SavedPipeline
from thangka_data.augment.scene import Scene
from thangka_data.core.annotation import contains
from thangka_data.dataset.folder import load_split

pytestmark = pytest.mark.filterwarnings("ignore:ShiftScaleRotate")
WIDTH, HEIGHT = 161, 200
FIGURE = limbs(
    (HEAD, (60, 40, 100, 85), [(90.3, 55), (70, 55.6), (80, 70)]),
    (ARM, (30, 90, 140, 170), [(40.5, 100), None, (130, 160.2)]),
    size_wh=(WIDTH, HEIGHT),
    ignore_xyxy=np.array([[100.0, 10, 150, 50]]),
)
# Each pixel holds its own place, so the moved pixels say where they came from.
PLACES = np.dstack([*np.meshgrid(np.arange(WIDTH) + 0.5, np.arange(HEIGHT) + 0.5), np.ones((HEIGHT, WIDTH))])
PLACES = PLACES.astype(np.float32)
BILINEAR = v2.InterpolationMode.BILINEAR
MOVES = [
    *(kind(p=1) for kind in (A.HorizontalFlip, A.VerticalFlip, A.Transpose, A.D4, A.RandomRotate90)),
    *(kind(p=1) for kind in (A.Rotate, A.SafeRotate, A.Perspective, A.RandomCropFromBorders, A.BBoxSafeRandomCrop)),
    *(kind(p=1) for kind in (A.GridDistortion, A.OpticalDistortion, A.ThinPlateSpline)),
    A.Affine(scale=(0.6, 1.4), rotate=(-40, 40), shear=(-10, 10), translate_percent=(-0.1, 0.1), p=1),
    A.Affine(rotate=(-40, 40), fit_output=True, p=1),
    A.Rotate(20, crop_border=True, p=1),
    A.Perspective(keep_size=False, fit_output=True, p=1),
    A.ElasticTransform(alpha=300, sigma=12, p=1),
    A.GridElasticDeform((3, 3), 8, p=1),
    A.RandomCrop(120, 200, pad_if_needed=True),
    A.CenterCrop(151, 100),
    A.AtLeastOneBBoxRandomCrop(140, 120),
    A.RandomResizedCrop((300, 300), scale=(0.5, 1)),
    A.RandomSizedCrop((120, 160), (80, 80)),
    A.RandomSizedBBoxSafeCrop(400, 400),
    A.CropAndPad(percent=(-0.2, 0.2)),
    A.PadIfNeeded(256, 256, position="random"),
    A.Resize(50, 500),
    A.RandomScale((-0.5, 1), p=1),
    A.LongestMaxSize(77),
    A.SmallestMaxSize(400),
    A.Compose([A.OneOf([A.Rotate(), A.HorizontalFlip()], p=1), A.SomeOf([A.VerticalFlip(p=1), A.Resize(99, 99)], 2)]),
    v2.RandomHorizontalFlip(1),
    v2.RandomVerticalFlip(1),
    v2.RandomRotation(40, BILINEAR),
    v2.RandomRotation(40, BILINEAR, expand=True),
    v2.RandomAffine(30, (0.1, 0.1), (0.7, 1.3), 10, BILINEAR),
    v2.RandomPerspective(p=1),
    v2.ElasticTransform(100, 6),
    v2.RandomResizedCrop(300, scale=(0.5, 1)),
    v2.RandomCrop(170, pad_if_needed=True),
    v2.CenterCrop((151, 200)),
    v2.RandomZoomOut(p=1),
    v2.ScaleJitter((200, 200), (0.5, 2)),
    v2.Compose([v2.RandomIoUCrop(0.7), v2.SanitizeBoundingBoxes(), v2.RandomOrder([v2.Pad(3), v2.Resize(99)])]),
    v2.RandomApply(torch.nn.ModuleList([v2.RandomChoice([v2.RandomHorizontalFlip(1), v2.Resize(120)])]), p=1),
]


def run(transform, pixels, labels, seed=0):
    if not isinstance(transform, torch.nn.Module):
        return Pipeline(transform)(pixels, labels, seed)
    torch.manual_seed(seed)
    image, scene = TorchvisionPipeline(transform).run(v2.functional.to_image(pixels), Scene(labels, SCHEMA))
    assert isinstance(image, tv_tensors.Image)
    return image.permute(1, 2, 0).contiguous().numpy(), scene.annotation


@pytest.mark.parametrize("transform", MOVES, ids=lambda move: f"{type(move).__module__[:5]}-{type(move).__name__}")
def test_labels_follow_the_pixels(transform):
    checked = 0
    for seed in range(4):
        places, after = run(transform, PLACES, FIGURE, seed)
        assert after.size_wh == places.shape[1::-1]
        for part, box, joints in zip(after.classes, after.boxes_xyxy, after.keypoints):
            (before,) = FIGURE.keypoints[FIGURE.classes == part]
            assert not joints[joints[:, 2] == 0].any() and not joints[5].any()
            for slot in np.flatnonzero(joints[:, 2]):
                x, y, _ = joints[slot]
                around = cv2.getRectSubPix(places, (3, 3), (x - 0.5, y - 0.5))
                if around[..., 2].min() < 0.999 or not 2 < x < after.size_wh[0] - 2 or not 2 < y < after.size_wh[1] - 2:
                    continue
                jacobian = np.stack([around[1, 2, :2] - around[1, 0, :2], around[2, 1, :2] - around[0, 1, :2]], 1) / 2
                source = SCHEMA.flips[slot] if np.linalg.det(jacobian) < 0 else slot
                assert np.abs(np.linalg.solve(jacobian, around[1, 1, :2] - before[source, :2])).max() < 1.01
                assert contains(box, joints[slot])
                checked += 1
        was_ignored = contains(FIGURE.ignore_xyxy[0] + (2, 2, -2, -2), places) & (places[..., 2] > 0.999)
        centres = np.argwhere(was_ignored)[:, ::-1] + 0.5
        assert contains(after.ignore_xyxy[:, None] + (-1, -1, 1, 1), centres).any(0).all()
    assert checked >= 6


@pytest.mark.parametrize("flip", [A.HorizontalFlip(p=1), v2.RandomHorizontalFlip(1)])
def test_a_flip_is_exact_and_swaps_the_eyes(flip):
    edge = replace(FIGURE, keypoints=FIGURE.keypoints.copy(), unlabelled_joints=frozenset([0]))
    edge.keypoints[1, 6, 0] = WIDTH
    places, once = run(flip, PLACES, edge)
    assert once.keypoints[0, 0] == pytest.approx([WIDTH - 70, 55.6, 2]) and once.unlabelled_joints == {1}
    assert_same_limbs(run(flip, places, once)[1], edge, 1e-3)


@pytest.mark.parametrize("crop", [A.CenterCrop(120, 45), v2.CenterCrop((120, 45))])
def test_joints_off_the_canvas_stay_absent_when_it_grows_again(crop):
    both = v2.Compose([crop, v2.Pad(80)]) if isinstance(crop, v2.Transform) else A.Compose([crop, A.Pad(80)])
    _, after = run(both, PLACES, FIGURE)
    assert (after.keypoints[..., 2] > 0).sum(1).tolist() == [3, 0]


@pytest.mark.parametrize(
    "erase",
    [A.GridDropout(0.6, p=1), A.CoarseDropout((3, 3), (0.4, 0.5), (0.4, 0.5), p=1), v2.RandomErasing(1, (0.4, 0.5))],
)
def test_erased_joints_become_hidden(erase):
    places, after = run(erase, PLACES, FIGURE, seed=1)
    x, y, visibility = after.keypoints[FIGURE.keypoints[..., 2] > 0].astype(int).T
    assert 1 in visibility and np.array_equal(visibility == 1, places[y, x, 2] == 0)


def test_steps_draw_their_probabilities_apart():
    pipeline = Pipeline(A.Compose([A.HorizontalFlip(), A.VerticalFlip()], seed=3))
    assert len({tuple(pipeline(PLACES, FIGURE, seed)[0][0, 0]) for seed in range(24)}) == 4


@pytest.mark.parametrize(
    "transform",
    [
        A.Mosaic(),
        A.RandomGridShuffle(),
        A.RandomCropNearBBox(),
        A.Rotate(border_mode=cv2.BORDER_REFLECT_101),
        A.PadIfNeeded(border_mode=cv2.BORDER_WRAP),
        A.SelectiveChannelTransform([A.HorizontalFlip()]),
        A.RandomCrop(999, 999),
        v2.RandAugment(),
        v2.Pad(3, padding_mode="reflect"),
        v2.Lambda(lambda image: image[:, 9:], tv_tensors.Image),
        torch.nn.Identity(),
    ],
    ids=lambda transform: type(transform).__name__,
)
def test_what_cannot_be_true_is_refused_by_name(transform):
    with pytest.raises(thangka.ThangkaError, match=type(transform).__name__):
        run(transform, PLACES, FIGURE)


def test_our_effects_in_a_bare_compose():
    pixels, labels = painting(0)
    compose = A.Compose(
        [Robe(p=1), Age(p=1), Wear(p=1)],
        A.BboxParams("pascal_voc", label_fields=["parts", "figures"]),
        A.KeypointParams("xy", remove_invisible=False),
        strict=True,
    )
    given = {"bboxes": labels.boxes_xyxy, "keypoints": labels.keypoints.reshape(-1, 3)}
    given |= {"image": pixels, "parts": labels.classes.tolist(), "figures": labels.figures.tolist()}
    compose.set_random_state(np.random.default_rng(5), compose.py_random)
    bare = compose(**given)
    image, after = Pipeline(compose)(pixels, labels, 5)
    assert np.abs(bare["image"] - image.astype(int)).mean() < 0.5 < np.abs(image - pixels.astype(int)).mean()
    assert np.allclose(bare["keypoints"], after.keypoints.reshape(-1, 3), atol=1e-3)
    assert (after.keypoints[..., 2] == 1).sum() > (labels.keypoints[..., 2] == 1).sum()
    with pytest.raises(thangka.ThangkaError, match="needs the limbs"):
        A.Compose([Robe(p=1)])(image=pixels)
    with pytest.raises(thangka.ThangkaError, match="10 keypoints for each box"):
        compose(**given | {"keypoints": given["keypoints"][1:]})


def test_whatever_albumentations_saves_is_loaded_as_it_was():
    steps = [move for move in MOVES if not isinstance(move, torch.nn.Module)]
    steps += [A.ShiftScaleRotate(p=1), A.ColorJitter(p=1), A.GaussNoise(p=1), Robe(0.5, p=1), Age(p=1), Wear(p=1)]
    pixels, labels = painting(0)
    for number, step in enumerate(steps):
        form = ("json", "yaml")[number % 2]
        A.save(step, f"saved.{form}", form)
        saved = pickle.loads(pickle.dumps(SavedPipeline(Path(f"saved.{form}"))))
        assert np.array_equal(saved((pixels, labels), SCHEMA, 1)[0], Pipeline(step)(pixels, labels, 1)[0]), step


def step(name, **arguments):
    return json.dumps({"transform": {"__class_fullname__": name, **arguments}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (step("GaussNoise", var_limit=[10, 50]), "takes no 'var_limit'"),
        (step("Rotate", limit="far"), "Rotate has a wrong argument"),
        (step("Affine", translate_px=[1, 2], translate_percent=0.1), "Affine has a wrong"),
        (step("Normalize"), "Normalize"),
        (step("Lambda", __name__="mine"), "'Lambda' is no transform"),
        (step("pathlib.Path"), "'pathlib.Path' is no transform"),
        ("transform: !!python/object/apply:os.mkdir [made]", "not valid YAML"),
        ("transform: &a {__class_fullname__: Compose, transforms: [*a]}", "over 200 steps"),
        ("[]", "no saved pipeline"),
    ],
)
def test_a_saved_pipeline_is_only_data(text, message):
    Path("saved.yaml").write_text(text)
    with pytest.raises(thangka.ThangkaError, match=f"saved.yaml: .*{message}"):
        SavedPipeline(Path("saved.yaml"))
    assert not Path("made").exists()


def test_the_fingerprint_follows_the_content():
    names = []
    for limit in (10, 20, 10):
        A.save(A.Rotate(limit), "saved.json")
        names.append(repr(SavedPipeline(Path("saved.json"))))
    assert names[0] == names[2] != names[1]


def test_augment_is_the_same_for_any_workers_and_its_provenance_moves_along(dataset):
    moves = [A.HorizontalFlip(), A.Affine(rotate=(-30, 30), p=1), A.Resize(150, 300), A.GaussNoise(p=1)]
    A.save(A.Compose(moves, keypoint_params=A.KeypointParams("xy")), "saved.json")
    results = []
    for workers in (1, 2):
        invoke("augment", "--robe", "--transforms", "saved.json", "--workers", workers)
        results.append(contents(dataset))
    assert results[0] == results[1]
    for sample in load_split(dataset, "augmented")[1]:
        assert sample.read().full_wh == (300, 150)
        robes = shapely.union_all([shapely.Polygon(robe["polygon"]) for robe in sample.augmentation["robes"]])
        joints = sample.annotation.keypoints[sample.annotation.classes >= ARM]
        assert shapely.intersects_xy(robes, *joints[joints[..., 2] > 0, :2].T).all()


def test_train_runs_the_pipeline(dataset, monkeypatch):
    A.save(A.Compose([A.RandomCrop(20, 20)]), "saved.json")  # most crops hold no limb
    sizes, run_pipeline = set(), Pipeline.run

    def watched(*arguments):
        image, scene = run_pipeline(*arguments)
        sizes.add(scene.annotation.size_wh)
        return image, scene

    monkeypatch.setattr(Pipeline, "run", watched)
    thangka.train(transforms="saved.json", epochs=1, imgsz=64, device="cpu")
    assert sizes == {(20, 20)}
