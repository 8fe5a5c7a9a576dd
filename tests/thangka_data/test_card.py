import shutil
from pathlib import Path

from helpers import contents, edit, invoke, samples_of

import thangka
from thangka_data.dataset.content_hash import content_hash
from thangka_data.imaging import images

README = Path("dataset/README.md")


def stated_hash(card=README):
    (line,) = [line for line in card.read_text().splitlines() if line.startswith("Content hash")]
    return line.split("`")[1]


def test_the_hash_follows_the_contents_and_nothing_else(source, dataset):
    seen = [stated_hash()]
    shutil.copytree(source, "elsewhere/labelme", copy_function=shutil.copy)
    assert thangka.convert("elsewhere/labelme", out="other", fast=True).content_hash == seen[0]
    assert thangka.convert().content_hash == content_hash(dataset) == seen[0]

    def changed():
        assert stated_hash() == content_hash(dataset) and stated_hash() not in seen
        seen.append(stated_hash())

    image = bytearray((source / "p0.jpg").read_bytes())
    image[len(image) // 3] ^= 1
    (source / "p0.jpg").write_bytes(image)
    invoke("convert", "--fast")
    changed()
    edit(source / "p1.json", lambda file: file["flags"].update({"a|b": True}))
    invoke("convert", "--fast")
    changed()
    invoke("convert", "--fast", "--seed", 5)
    changed()
    invoke("augment", "--classic", "--workers", 1)
    changed()
    card = README.read_text()
    figures = sum(len(set(s.annotation.figures)) for s in samples_of().values() if s.path.parent.name == "train")
    assert "| Images | 10 | 1 | 1 | 10 |" in card and f"| Figures | {figures} |" in card
    assert r"| a\|b |" in card and "seed 5" in card and "training images | 10 |" in card
    invoke("convert", "--fast")
    assert README.read_text() == card
    Path("dataset/images/val", next(Path("dataset/images/val").iterdir()).name).write_bytes(image)
    assert content_hash(dataset) not in seen


def test_a_readme_of_the_users_is_never_overwritten(source):
    Path("dataset").mkdir()
    README.write_text("Mine")
    assert "README.md is yours" in invoke("convert", source, "--fast").output
    assert README.read_text() == "Mine" and stated_hash(Path("dataset/thangka-card.md")) == content_hash(README.parent)
    README.unlink()
    invoke("convert", "--fast")
    assert not Path("dataset/thangka-card.md").exists()
    README.write_text(edited := README.read_text() + "Licence: CC BY")
    for seed in (1, 2):
        invoke("convert", "--fast", "--seed", seed)
        assert README.read_text() == edited and f"seed {seed}" in Path("dataset/thangka-card.md").read_text()


def test_a_new_image_is_decoded_once(source, monkeypatch):
    region = {"label": "ignore", "points": [[0, 0], [30, 30]], "shape_type": "rectangle"}
    for name in ("p0", "p1"):
        edit(source / f"{name}.json", lambda file: file["shapes"].append(region))
    decodes, decode = [], images.cv2.imdecode
    monkeypatch.setattr(images.cv2, "imdecode", lambda *arguments: decodes.append(1) or decode(*arguments))
    invoke("convert", source, "--max-side", 200)
    assert len(decodes) == 12 and not Path("dataset/.thangka/early").exists()
    made = contents("dataset/images") | contents("dataset/masked")
    shutil.rmtree("dataset/images")
    shutil.rmtree("dataset/masked")
    invoke("convert")
    assert contents("dataset/images") | contents("dataset/masked") == made
