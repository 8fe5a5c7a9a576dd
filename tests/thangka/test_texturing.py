from helpers import edit, invoke
from PIL import Image

from textures.library import NAMES


def test_textures_are_cut_from_robe_regions(source):
    robe = {"label": "robe", "points": [[10, 10], [120, 20], [110, 130], [20, 100]], "shape_type": "polygon"}
    edit(source / "p0.json", lambda document: document["shapes"].append(robe))
    invoke("textures", "cut", source, "--out", "cloth")
    (name,) = invoke("textures", "list", "--textures", "cloth").stdout.split()
    assert 60 < Image.open(f"cloth/{name}").width < 100
    invoke("textures", "preview", "sheet.png")
    assert invoke("textures").stdout.split() == NAMES
