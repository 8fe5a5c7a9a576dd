import json
from pathlib import Path

import numpy as np
from helpers import edit, invoke
from PIL import Image

import thangka
from textures.library import NAMES


def test_textures_are_cut_from_robe_regions(source):
    robe = {"label": "robe", "points": [[10, 10], [120, 20], [110, 130], [20, 100]], "shape_type": "polygon"}
    edit(source / "p0.json", lambda document: document["shapes"].append(robe))
    invoke("textures", "cut", source, "--out", "cloth")
    (name,) = invoke("textures", "list", "--textures", "cloth").stdout.split()
    assert 60 < Image.open(f"cloth/{name}").width < 100
    invoke("textures", "preview", "sheet.png")
    assert invoke("textures").stdout.split() == NAMES


def test_without_regions_cloth_is_cut_from_between_hidden_joints():
    pixels = np.full((400, 400, 3), (200, 160, 120), np.uint8)
    pixels[200:, :200] = 150, 20, 30
    shapes = [("head", [[180, 10], [220, 60]])]
    for x in (100, 300):  # the second leg has the colour of the face
        shapes += [("leg", [[x - 40, 200], [x + 40, 399]]), ("hip", [[x, 210]]), ("knee", [[x, 360]])]
    shapes = [
        {
            "label": label,
            "points": points,
            "shape_type": "rectangle" if points[1:] else "point",
            "flags": {"occluded": not points[1:]},
        }
        for label, points in shapes
    ]
    Image.fromarray(pixels).save("a.png")
    Path("a.json").write_text(json.dumps({"imagePath": "a.png", "shapes": shapes}))
    (texture,) = thangka.cut_textures("a.json", out="cloth").files
    assert Image.open(texture).getcolors() == [(60 * 60, (150, 20, 30))]
    Image.new("RGB", (400, 400), (200, 160, 120)).save("a.png")
    assert "no even cloth" in invoke("textures", "cut", "a.json", "--out", "cloth", status=1).output


def test_a_robe_region_that_is_too_small_is_named(source):
    robe = {"label": "robe", "points": [[10, 10], [20, 20]], "shape_type": "rectangle"}
    edit(source / "p0.json", lambda document: document["shapes"].append(robe))
    result = thangka.cut_textures(source, out="cloth")
    assert not result.files and [finding.kind for finding in result.findings] == ["small-robe"]
