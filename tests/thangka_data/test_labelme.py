"""Each way of saving a file gives what the clean file gives, or a finding that names the cause."""

import base64
import json
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import ARM, HEAD, TORSO, assert_same_limbs, contents, document_of, invoke, limbs, painting, samples_of
from PIL import Image

from thangka_data.imaging.images import read_image

TRUTH = limbs(
    (HEAD, (70, 20, 110, 60), [(98, 36), (82, 36), (90, 46)]),
    (TORSO, (60, 62, 120, 150), [(90, 66)]),
    (ARM, (104, 64, 150, 140), [(112, 72), (140, 104), (124, 130)]),
    (ARM, (20, 40, 76, 100), [(68, 72), (40, 90), (28, 50)]),
    size_wh=(180, 240),
).hiding(np.arange(10) == 5)
PIXELS = np.array(Image.fromarray(painting(0)[0]).resize(TRUTH.size_wh))
CHINESE = {"head": "头部", "arm": "手臂", "left_eye": "左眼", "wrist": "手腕", "elbow": "肘"}


@pytest.fixture
def document():
    Path("in").mkdir()
    Image.fromarray(PIXELS).save("in/a.png")
    return document_of(TRUTH)


def converted(document, *options, encoding="utf-8"):
    text = json.dumps(document, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    Path("in/a.json").write_bytes(text.encode(encoding))
    invoke("convert", "in", *options)
    return samples_of()["a"]


def findings(document, status=1):
    Path("in/a.json").write_text(json.dumps(document))
    return json.loads(invoke("check", "in", "--json", status=status).stdout)["findings"]


def four_corners(shape, kind):
    (x1, y1), (x2, y2) = shape["points"]
    return {"points": [[x2, y1], [x2, y2], [x1, y2], [x1, y1]], "shape_type": kind}


def hidden(shape):
    return shape["flags"].get("occluded")


SHAPE_FORMS = {
    "corners reversed": lambda s: {"points": s["points"][::-1]},
    "four-point rectangles": lambda s: four_corners(s, "rectangle") if len(s["points"]) == 2 else {},
    "polygons without a type": lambda s: four_corners(s, None) if len(s["points"]) == 2 else {},
    "no groups": lambda s: {"group_id": None, "description": None},
    "one group, zero": lambda s: {"group_id": 0, "description": ""},
    "upper case": lambda s: {"label": f" {s['label'].upper().replace('_', ' ')} "},
    "numbered": lambda s: {"label": f"{s['label']}_{s['group_id']}", "group_id": None},
    "sided": lambda s: {"label": {3: "Left ", 4: "right_"}.get(s["group_id"], "") + s["label"], "group_id": None},
    "chinese": lambda s: {"label": CHINESE.get(s["label"], s["label"])},
    "hidden by suffix": lambda s: {"label": s["label"] + "-occluded" * bool(hidden(s)), "flags": None},
    "hidden by difficult": lambda s: {"difficult": bool(hidden(s)), "flags": {}},
}


@pytest.mark.parametrize("form", SHAPE_FORMS)
def test_shape_forms(document, form):
    document["shapes"] = [shape | SHAPE_FORMS[form](shape) for shape in document["shapes"]]
    annotation = converted(document).annotation
    assert_same_limbs(annotation, TRUTH)
    assert len(set(annotation.figures)) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"imagePath": "old name.png"},
        {"imagePath": "..\\in\\a.png"},
        {"imagePath": "C:\\Users\\scans\\a.png"},
        {"imageData": "", "imageWidth": None, "imageHeight": -1},
    ],
)
def test_header_forms(document, change):
    assert_same_limbs(converted(document | change, encoding="utf-8-sig").annotation, TRUTH)


def test_embedded_image_wins_over_the_file(document):
    document["imageData"] = base64.b64encode(Path("in/a.png").read_bytes()).decode()
    Image.new("RGB", (50, 50)).save("in/a.png")
    assert np.array_equal(converted(document).read().pixels, PIXELS)


def test_other_encodings_are_named_and_can_be_rewritten(document):
    document["shapes"][0]["label"] = "头部"
    assert_same_limbs(converted(document, "--encoding", "gbk", encoding="gbk").annotation, TRUTH)
    assert "--encoding" in invoke("check", "in", status=1).output
    invoke("convert", "in", "--encoding", "gbk", "--to", "labelme", "--out", "utf8")
    invoke("check", "utf8")
    before = contents("utf8")
    invoke("convert", "in", "--encoding", "gbk", "--to", "labelme", "--out", "utf8")
    assert contents("utf8") == before


STORING = [
    None,
    "FLIP_LEFT_RIGHT",
    "ROTATE_180",
    "FLIP_TOP_BOTTOM",
    "TRANSPOSE",
    "ROTATE_90",
    "TRANSVERSE",
    "ROTATE_270",
]


@pytest.mark.parametrize("labelled_as_stored", [False, True])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientations(document, orientation, labelled_as_stored):
    def stored(array):
        image = Image.fromarray(array)
        return image.transpose(Image.Transpose[STORING[orientation - 1]]) if orientation > 1 else image

    exif = Image.Exif()
    exif[0x0112] = orientation
    stored(PIXELS).save("in/a.png", exif=exif)
    if labelled_as_stored:  # as X-AnyLabeling does; in a mirror image its user sees the eyes the other way round
        places = np.array(stored(np.arange(180 * 240, dtype=np.int32).reshape(240, 180)))
        eyes = {"left_eye": "right_eye", "right_eye": "left_eye"} if orientation in (2, 4, 5, 7) else {}
        for shape in document["shapes"]:
            points = [(np.argwhere(places == y * 180 + x)[0][::-1] + 0.5).tolist() for x, y in shape["points"]]
            shape |= {"points": points, "difficult": False, "label": eyes.get(shape["label"], shape["label"])}
        document["imageHeight"], document["imageWidth"] = places.shape
    sample = converted(document)
    assert_same_limbs(sample.annotation, TRUTH, 0.51)
    assert np.array_equal(np.array(Image.open(sample.path)), PIXELS)


@pytest.mark.parametrize("mode", ["L", "CMYK", "I;16", "P", "RGBA"])
def test_colour_modes(document, mode):
    Path("in/a.png").unlink()
    grey = Image.fromarray(PIXELS).convert("L")
    image = Image.fromarray(np.array(grey).astype(np.uint16) * 257) if mode == "I;16" else grey.convert(mode)
    image.save("in/a.tif")
    assert np.abs(read_image(converted(document).path)[..., 1] - np.array(grey, int)).max() <= 1


def test_labels_follow_an_image_resized_later(document):
    Image.fromarray(PIXELS).resize((360, 480)).save("in/a.png")
    assert_same_limbs(converted(document).annotation, TRUTH.resized((360, 480)))
    sample = converted(document, "--max-side", 120)
    assert_same_limbs(sample.annotation, TRUTH.resized((90, 120)))
    assert Image.open(sample.path).size == (90, 120)


@pytest.mark.parametrize(
    ("index", "change", "kind", "words"),
    [
        (9, {"label": "wirst"}, "unknown-label", "did you mean 'wrist'"),
        (9, {"label": "elbow"}, "repeated-joint", "two elbow"),
        (9, {"group_id": 77}, "orphan-point", "group 77"),
        (9, {"points": [[10, 230]]}, "outside-region", "outside its arm"),
        (9, {"points": [["1", None]]}, "bad-shape", "malformed"),
        (3, {"points": [[90, 24]]}, "swapped-sides", "swapped"),
        (6, {"shape_type": "line"}, "shape-type", "rectangle"),
    ],
)
def test_wrong_labels_are_errors(document, index, change, kind, words):
    document["shapes"][index] |= change
    (finding,) = (finding for finding in findings(document) if finding["severity"] == "error")
    assert (finding["severity"], finding["kind"], Path(finding["file"]).name) == ("error", kind, "a.json")
    assert words in finding["message"]
    assert index in finding["shapes"] or kind == "swapped-sides"


def test_unusual_labels_are_warnings(document):
    document["shapes"][9]["points"] = [[140, 106]]
    assert [(f["severity"], f["kind"]) for f in findings(document, status=0)] == [("warning", "bone-length")]


@pytest.mark.parametrize("fast", [(), ("--fast",)])
@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda path: path.unlink(), "missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "truncated"),
        (lambda path: path.write_text("hello"), "no JPEG"),
        (lambda path: Image.new("RGB", (300, 100)).save(path), "labelled at 180×240"),
    ],
)
@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_bad_images(document, name, damage, words, fast):
    Path("in/a.png").unlink()
    Image.fromarray(PIXELS).save(f"in/{name}", quality=95)
    damage(Path("in", name))
    Path("in/a.json").write_text(json.dumps(document | {"imagePath": name}))
    assert words in invoke("convert", "in", *fast, status=1).output
    assert not Path("dataset").exists()


def test_limits_are_refused(document):
    assert "limit of 20,000" in findings(document | {"shapes": document["shapes"] * 2000})[0]["message"]
    Path("in/a.json").write_text("[" * 5000)
    assert "not valid JSON" in invoke("check", "in", status=1).output
    Image.new("1", (23_000, 23_000)).save("in/a.png")
    assert "over the limit" in findings(document)[0]["message"]


def test_long_lists_are_summarised(document):
    document["shapes"] += [document["shapes"][0] | {"label": "halo"}] * 100
    findings(document)
    assert re.search("80 more unknown-label", invoke("check", "in", status=1).output)
    assert invoke("check", "in", "--all", status=1).output.count("'halo'") == 100
