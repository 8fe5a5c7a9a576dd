"""Small sources as other tools write them, and what is read from them."""

import json
from pathlib import Path

import yaml
from PIL import Image

import thangka

SIZE = 200, 200
TOOL = {"parts": [{"name": "tool", "joints": ["tip", "mid", "base"]}]}
PETS = {"parts": [{"name": "dog", "joints": ["nose", "tail"]}, {"name": "cat", "joints": ["tail", "nose"]}]}
PERSON_SCHEMA = yaml.safe_load((Path(__file__).parents[1] / "benchmarks/person.yaml").read_text())
BODY = {"nose": (100, 30), "head_top": (100, 10), "neck": (100, 45), "belly": (100, 100)} | {
    f"{side}_{name}": (100 + sign * x, y)
    for side, sign in (("left", 1), ("right", -1))
    for name, x, y in [
        *(("eye", 5, 25), ("ear", 12, 28), ("shoulder", 25, 55), ("elbow", 40, 90), ("wrist", 45, 120)),
        *(("hip", 15, 120), ("knee", 18, 160), ("ankle", 20, 190)),
    ]
}


def save(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def picture(path, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", SIZE, "red").save(path, **options)


def shape(label, *values, kind=None, group=None, **more):
    points = list(zip(values[::2], values[1::2]))
    kind = kind or {1: "point", 2: "rectangle"}.get(len(points), "polygon")
    return {"label": label, "points": points, "shape_type": kind, "group_id": group} | more


def square(label, x1, y1, x2, y2, **more):
    """As a polygon."""
    return shape(label, x1, y1, x2, y1, x2, y2, x1, y2, **more)


def labelme(*shapes):
    picture("in/a.jpg")
    save("in/a.json", {"imagePath": "a.jpg", "shapes": shapes})
    return "in"


def coco(categories, *entries, path="in/a.json", **more):
    """Categories are names, with their joints or None. Entries are a category, a box, keypoints and other keys."""
    picture(Path(path).with_name("a.jpg"))
    ids = list(categories)
    document = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": SIZE[0], "height": SIZE[1]}],
        "categories": [{"id": i, "name": name, "keypoints": categories[name]} for i, name in enumerate(ids)],
        "annotations": [
            {"image_id": 1, "category_id": ids.index(name), "bbox": box, "keypoints": points}
            for name, box, points in entries
        ],
    }
    return save(path, document | more)


def yolo_row(part, *points):
    """The box is nearly the whole image. Points are x, y and v, in pixels."""
    return f"{part} .5 .5 .96 .96 " + " ".join(f"{x / SIZE[0]} {y / SIZE[1]} {v}" for x, y, v in points) + "\n"


def yolo(rows, **settings):
    picture("in/images/train/a.jpg")
    save("in/labels/train/a.txt", rows)
    return save("in/data.yaml", yaml.safe_dump({"train": "images/train"} | settings))


def body(names, **marks):
    return [(*BODY.get(name, BODY["belly"]), marks.get(name, 2)) for name in names]


def flat(points):
    return [value for point in points for value in point]


def read(source, schema=None):
    return thangka.read(source, schema=schema and save("schema.yaml", yaml.safe_dump(schema)))


def limbs_in(source, schema=None):
    """Each limb's part, with its joints by name; a hidden one has a third value, 1."""
    paintings = read(source, schema)
    assert len(paintings) == 1, list(map(str, paintings.findings))
    found, names = paintings[0].annotation, paintings.schema.joint_names
    return [
        (paintings.schema.part_names[part], {n: (x, y, v)[: 4 - int(v)] for n, (x, y, v) in zip(names, row) if v})
        for part, row in zip(found.classes, found.keypoints.tolist())
    ]


def refusal(source, schema=None):
    paintings = read(source, schema)
    assert not paintings
    return " | ".join(f"{f.kind}: {f.message}" for f in paintings.findings if f.severity == "error")
