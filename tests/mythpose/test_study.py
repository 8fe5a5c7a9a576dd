import csv
import json
import signal
from pathlib import Path

import pytest
import torch
import yaml
from helpers import SCHEMA, edit, invoke, painting, save_painting

from mythpose.evaluation.unseen import fingerprints_of
from mythpose.models.checkpoints import load_checkpoint, save_checkpoint
from mythpose.models.model import Architecture, MythPose
from mythpose.study.design import BUILT_IN, Paintings, StudyDesign, read_design
from mythpose.study.folds import make_folds
from mythpose.training.first_weights import first_network
from mythpose.training.learner import Learner
from mythpose.training.run_log import RunLog
from mythpose.training.settings import TrainSettings
from mythpose.weights.seen import Seen
from thangka.studying import study
from thangka_data.dataset.folder import load_dataset
from thangka_data.errors import ThangkaError
from thangka_data.imaging.images import encode_image

ODD = "=50% a|b_c & d"


@pytest.fixture
def tagged(source):
    for number in (0, 1):
        edit(source / f"p{number}.json", lambda document: document.update(flags={"robed": True}))
    for number in (1, 2):  # other pictures of these paintings, with no tag
        save_painting(source, f"copy{number}", number)
        (source / f"copy{number}.jpg").write_bytes(encode_image(painting(number)[0] // 2 + 64))
    invoke("convert", source, "--test", 0, "--val", 0.3)
    torch.manual_seed(0)
    save_checkpoint(Path("tiny.safetensors"), MythPose(Architecture(width=4), SCHEMA), 64, seen=Seen().dump())
    return Path("dataset")


def study_file(**document):
    options = {"init": "tiny.safetensors", "batch": 4, "epochs": 1}
    Path("study.yaml").write_text(yaml.safe_dump({"options": options, "arms": [{"name": "a"}]} | document))
    return "study.yaml"


def test_nothing_leaks_between_folds(tagged):
    schema, splits = load_dataset(tagged)
    seen = Seen(tuple(fingerprints_of([s for s in splits["train"] + splits["val"] if s.path.stem == "p3"], {})))
    for count in (1, 3):
        design = StudyDesign([], folds=count, never_train=Paintings(("robed",)), never_score=Paintings(images=("p4",)))
        folds = make_folds(tagged, schema, splits, design, seen)
        scored = [sample.path.stem for fold in folds for sample in fold.scored]
        assert len(scored) == len(set(scored)) and {"p0", "p1", "copy1"} <= set(scored)
        assert not {"p3", "p4"} & set(scored)
        for fold in folds:
            training, own = ({sample.path.stem for sample in samples} for samples in (fold.training, fold.scored))
            assert not training & (own | {"p0", "p1", "copy1"})
            assert ("p2" in own) == ("copy2" in own)
    assert [len(fold.scored) for fold in folds] == [4, 4, 4]


def test_a_stopped_study_goes_on_and_its_arms_are_equal(tagged, monkeypatch):
    monkeypatch.setattr(RunLog, "draw", lambda *_: None)
    design = study_file(folds=1, arms=[{"name": "first"}, {"name": ODD}], never_train={"tags": ["robed"]})
    update, steps = Learner.update, []

    def interrupted(self, pixels, targets, step, share):
        steps.append(step)
        if len(steps) == 1:
            signal.raise_signal(signal.SIGINT)
        return update(self, pixels, targets, step, share)

    monkeypatch.setattr(Learner, "update", interrupted)
    with pytest.raises(ThangkaError, match="same command"):
        study(design, out="out", at_once=1)
    result = study(design, out="out", at_once=1)
    assert steps == 2 * list(range(result.runs[0]["steps"])) and not Path("runs").exists()
    first, second = (load_checkpoint(path)[1]["weights"] for path in Path("out").rglob("best.safetensors"))
    torch.testing.assert_close(first, second, rtol=0, atol=0)

    rows = list(csv.DictReader(Path("out/results.csv").read_text().splitlines()))
    assert {(row["arm"], row["tag"]) for row in rows} == {(a, t) for a in ("first", f"'{ODD}") for t in ("", "robed")}
    assert {row["difference"] for row in rows} == {"", "0.0"}
    assert r"=50% a\|b_c \& d against first" in Path("out/results.md").read_text()
    assert r"=50\% a\textbar{}b\_c \& d &" in Path("out/results.tex").read_text()

    monkeypatch.setattr(Learner, "update", None)
    assert study(design, out="out").scores == result.scores
    assert "in its size, batch or length" in invoke("study", design, "--out", "out", "--epochs", 2, status=1).output


def test_bad_studies_are_refused_before_any_run(tagged):
    for document, words in (
        ({"arms": [{"name": "a", "epochs": 3}]}, "all arms must share"),
        ({"arms": [{"name": "a", "robe": "no"}]}, "robe cannot be 'no'"),
        ({"arms": [{"name": "a", "robes": True}]}, "no option 'robes'"),
        ({"arms": [{"name": "a"}, {"name": "a"}]}, "two arms are named"),
        ({"arms": [{"name": "a"}, {"name": "b", "without": ["kal"]}], "options": {}}, "--init none"),
        ({"options": {"minutes": 1}}, "give epochs"),
        ({"never_train": {"tags": ["robd"]}}, "its tags are robed"),
        ({"never_score": {"images": ["p99"]}}, "no image 'p99'"),
        ({"never_trian": {}}, "unknown field"),
        ({"scores": ["map"]}, "no score 'map'"),
        ({"folds": 50}, "nothing to score"),
        ({"version": 2}, "has version 2"),
    ):
        with pytest.raises(ThangkaError, match=words):
            study(study_file(**document), out="out")
    assert not Path("out").exists()


def test_the_study_files_that_ship():
    files = [*BUILT_IN.values(), *(Path(__file__).parents[2] / "benchmarks/studies").iterdir()]
    assert all(len(read_design(path).arms) > 1 for path in files)
    assert len({json.dumps(arm.get("without")) for arm in read_design(BUILT_IN["modules"]).arms}) == 8


def test_leaving_out_a_module_keeps_the_other_weights_and_the_size():
    whole = MythPose(Architecture(width=4), SCHEMA).eval()
    save_checkpoint(Path("whole"), whole, 96)
    model, settings, _ = first_network(Path("whole"), TrainSettings(changes={"kal": False}), SCHEMA)
    pixels = torch.randint(256, (1, 64, 64, 3), dtype=torch.uint8)
    assert (settings.imgsz, settings.architecture) == (96, Architecture(kal=False, width=4))
    torch.testing.assert_close(model.eval()(pixels).joints, whole(pixels).joints[..., :4])
    model = first_network(Path("whole"), TrainSettings(changes={"assb": False}), SCHEMA)[0]
    torch.testing.assert_close(model.backbone.state_dict(), whole.backbone.state_dict())
