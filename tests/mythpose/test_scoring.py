import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import ARM, HEAD, LEG, SCHEMA, TORSO, edit, fan, invoke, limbs, painting, save_painting
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import thangka
from mythpose.evaluation.bootstrap import estimate, score_resamples
from mythpose.evaluation.metrics import Pool, score, score_image
from mythpose.evaluation.precision import rankings
from thangka_data.core.annotation import merge
from thangka_data.core.packing import pack
from thangka_data.formats import coco

HEADLINE = ["box_map50", "box_map75", "box_map", "pose_map50", "pose_map", "precision", "recall", "pck", "oks"]


def noisy(truth, rng):
    found = truth.select(rng.integers(len(truth), size=2 * len(truth)))
    noise = rng.normal(0, 1, found.keypoints.shape) * rng.uniform(0, 8, (len(found), 1, 1)) * (1, 1, 0)
    keypoints = (found.keypoints + noise * (found.keypoints[..., 2:] > 0)).round(2)
    boxes = (found.boxes_xyxy + rng.uniform(0, 4, (len(found), 4)) * (-1, -1, 1, 1)).round(2)
    return replace(found, boxes_xyxy=boxes, keypoints=keypoints, scores=rng.random(len(found)).round(4))


@pytest.mark.parametrize(("kind", "name"), [("bbox", "box"), ("keypoints", "pose")])
def test_agreement_with_pycocotools(kind, name):
    rng, truths = np.random.default_rng(0), []
    for number in range(25):
        truth = replace(painting(number)[1], ignore_xyxy=np.zeros((0, 4)))
        truth = replace(truth, keypoints=truth.keypoints * (rng.random((len(truth), 10, 1)) > 0.2))
        truths.append(pack(truth).unpack(SCHEMA))  # to two decimals, as in the file
    predictions = [noisy(painting(number)[1], rng) for number in range(25)]
    Path("truth.json").write_bytes(b"".join(coco.dump((({"file_name": "a"}, truth) for truth in truths), SCHEMA)))
    loaded = COCO("truth.json")
    results = [entry for number, found in enumerate(predictions, 1) for entry in coco.results(found, number)]
    theirs = COCOeval(loaded, loaded.loadRes(results), kind)
    theirs.params.kpt_oks_sigmas, theirs.params.maxDets = SCHEMA.sigmas, [1000]
    theirs.evaluate()
    theirs.accumulate()
    precision, ours = theirs.eval["precision"][..., 0, 0], score(truths, predictions, SCHEMA)
    for suffix, rows in (("50", 0), ("75", 5), ("", slice(None))):
        assert ours[f"{name}_map{suffix}"] == pytest.approx(100 * precision[rows].mean(), abs=1e-4)


def test_truth_scores_100_with_42_arms():
    scores = score([fan(42)], [fan(42)], SCHEMA)
    assert [scores[name] for name in (*HEADLINE, "right_counts")] == pytest.approx([100] * 10)
    assert list(scores["by_kind"]) == ["multi-armed"]


def test_a_missed_limb_counts_as_zero():
    scores = score([fan(4)], [fan(4).select(np.arange(4))], SCHEMA)
    assert [scores[name] for name in ("recall", "oks", "pck", "right_counts")] == pytest.approx([80, 80, 1000 / 13, 0])
    assert score([fan(4)], [limbs()], SCHEMA)["box_map"] == 0


def test_predictions_in_ignore_regions_and_of_unlabelled_parts_are_not_counted():
    arm = (ARM, (10, 10, 90, 90), [(20, 20), (50, 50), (80, 80)])
    found = limbs((ARM, (200, 200, 300, 300), []), (HEAD, (0, 200, 50, 250), []), arm, scores=np.array([0.9, 0.8, 0.7]))
    for edge, expected in ((240, 100), (260, 50)):
        truth = limbs(arm, ignore_xyxy=np.array([[edge, 0.0, 400, 400]]), unlabelled_parts={HEAD})
        scores = score([truth], [found], SCHEMA)
        assert scores["box_map50"] == scores["precision"] == expected


def test_ignore_regions_count_together():
    arm = (ARM, (10, 10, 90, 90), [(20, 20), (50, 50), (80, 80)])
    found = limbs((ARM, (200, 200, 300, 300), []), arm, scores=np.array([0.9, 0.7]))
    strips = np.array([[200.0, 200, 230, 300], [230, 200, 260, 300]])
    assert score([limbs(arm, ignore_xyxy=strips)], [found], SCHEMA)["precision"] == 100


def test_a_source_is_scored_without_a_dataset():
    for folder, number in (("s/train", 0), ("s/train", 1), ("s/test", 2)):
        save_painting(folder, f"p{number % 2}", number)  # two images are called p0
    whole = thangka.evaluate("s", predictions="s")
    assert (whole.scores["images"], whole.scores["pck"]) == (3, 100)
    assert json.loads(invoke("eval", "s/test", "--json").stdout)["box_map50"] > 50
    assert "states no val" in invoke("eval", "s", "--split", "val", status=1).output
    Path("s/train/p1.json").write_text("{")
    broken = invoke("eval", "s/train", "--predictions", "s/train", status=1)
    assert "p1.json" in broken.stderr and "1 with errors" in broken.stdout


def test_a_folder_of_predictions(source, dataset):
    scores = json.loads(invoke("eval", "--predictions", source, "--split", "train", "--json", "--out", "plots").stdout)
    assert [scores[name] for name in HEADLINE] == pytest.approx([100] * 9, abs=1e-3)
    assert Path("plots/scores.png").is_file() and Path("plots/worst.jpg").is_file()
    assert "wrist" in invoke("eval", "--predictions", source).stdout
    assert "is missing" in invoke("eval", "--predictions", ".", status=1).output


def test_a_resample_scores_as_its_copies_would():
    rng, truths = np.random.default_rng(0), [painting(number)[1] for number in range(12)]
    images = [score_image(truth, noisy(truth, rng), SCHEMA) for truth in truths]
    pool, copies = Pool(images, SCHEMA), rng.integers(3, size=(12, 4))
    ranked = {measure: list(rankings(outcomes).values()) for measure, outcomes in pool.outcomes().items()}
    resampled = score_resamples(ranked, pool.ratios(), copies.astype(np.float32))
    for column, counts in enumerate(copies.T):
        plain = Pool([images[index] for index in np.arange(12).repeat(counts)], SCHEMA).overall()
        for name, values in resampled.items():
            expected = np.nan if plain[name] is None else plain[name]
            assert values[column] == pytest.approx(expected, abs=1e-4, nan_ok=True), name


def test_intervals_are_binomial_and_differences_are_paired():
    def recalling(count):
        return [score_image(fan(2), fan(2) if number < count else limbs(), SCHEMA) for number in range(100)]

    fewer, more = recalling(50), recalling(55)
    first, second = estimate([fewer], SCHEMA), estimate([more], SCHEMA)
    assert first.intervals()["recall"] == pytest.approx([40, 60], abs=1)
    assert (second - first).intervals()["recall"] == pytest.approx([1, 10], abs=1)
    assert estimate([fewer[48:52]], SCHEMA).intervals() == {}
    seeds = estimate([fewer[:10], fewer[-10:]], SCHEMA)
    assert (seeds.values["recall"], seeds.intervals()["recall"]) == (50, [0, 100])


def test_every_figure_is_counted_and_a_consort_keeps_her_own_limbs():
    leg = (LEG, (100, 250, 300, 330), [(150, 260), (200, 300), (280, 320)])
    deity = limbs((TORSO, (100, 100, 300, 300), [(200, 110)]), *[(ARM, (x, 0, x + 50, 90), []) for x in (0, 99, 199)])
    consort = limbs((TORSO, (160, 150, 240, 290), [(200, 160)]), leg, (ARM, (300, 99, 390, 190), []))
    attendant = limbs((TORSO, (0, 300, 50, 390), [(20, 310)]))
    truth = merge([deity, consort, attendant])

    def scores(*figures):
        found = score([truth], [replace(truth, figures=np.array(figures))], SCHEMA)
        return [found[name] for name in ("consort_recall", "arm_count_acc", "many_arm_count_acc")]

    assert scores(5, 5, 5, 5, 3, 3, 3, 9) == [100, 100, 100]
    assert scores(0, 0, 0, 0, 0, 0, 0, 2) == pytest.approx([0, 100 / 3, 0])
    assert scores(0, 0, 0, 0, 1, 0, 1, 2) == pytest.approx([200 / 3, 100, 100])
    rows = score([truth], [deity], SCHEMA)["by_figure"]
    assert {name: (row["figures"], row["recall"]) for name, row in rows.items()} == {
        "normal": (2, 0),
        "multi-armed": (1, 100),
        "central": (1, 100),
        "not central": (2, 0),
        "consort": (1, 0),
    }


def test_several_are_compared_overall_and_by_tag():
    for number in range(6):
        for folder in ("truth", "worse"):
            save_painting(folder, f"p{number}", number)
        if number:
            edit(Path(f"truth/p{number}.json"), lambda document: document.update(flags={"robed": True}))
            edit(Path(f"worse/p{number}.json"), lambda document: document.update(shapes=[]))
    result = thangka.evaluate("truth", predictions=["truth", "worse"])
    robed = result.differences["worse"]["by_tag"]["robed"]
    assert (result.scores["pck"], robed["images"], robed["intervals"]["pck"]) == (100, 5, [-100, -100])
    assert "-100.0* [-100.0, -100.0]" in str(result)
    assert list(json.loads(json.dumps(result.as_dict()))["models"]) == ["truth", "worse"]


HEAD_AND_ARM = (
    (HEAD, (0, 0, 60, 80), [(40, 30), (20, 30), (30, 50)]),
    (ARM, (90, 90, 310, 210), [(100, 100), (200, 200), (300, 100)]),
)


def test_pckh_mpjpe_and_f1():
    """The head's diagonal is 100, so the reach is 30."""
    head, arm = HEAD_AND_ARM
    found = limbs(
        head, (ARM, arm[1], [(100, 129), (200, 169), None]), (LEG, (0, 300, 50, 390), [(9, 310), (9, 380), None])
    )
    scores = score([limbs(head, arm)], [found], SCHEMA)
    assert (scores["pckh"], scores["mpjpe"], scores["f1"]) == pytest.approx((100 * 4 / 6, 60 / 5, 200 * 4 / (6 + 7)))
    assert scores["mse"] == pytest.approx((29**2 + 31**2) / 5)
    large, small = (scores["by_group"][name] for name in ("large", "small"))
    assert (large["joints"], large["pckh"], small["joints"], small["pckh"]) == (2, 50, 4, 75)
    assert score([limbs(arm)], [limbs(arm)], SCHEMA)["pckh"] is None


def test_crowded_and_extreme_joints():
    head, arm = HEAD_AND_ARM
    folded = (ARM, arm[1], [(100, 100), (200, 200), (110, 110)])
    truths = [limbs(head, arm)] * 30 + [limbs(head, folded)]
    groups = score(truths, truths, SCHEMA)["by_group"]
    assert (groups["crowded"]["joints"], groups["extreme"]["joints"]) == (2, 3)
