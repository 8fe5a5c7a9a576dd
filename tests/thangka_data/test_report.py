"""The web page. Tests that take `browse` open it over file://, and are skipped without Chromium or Playwright."""

import base64
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from helpers import ARM, TORSO, document_of, edit, fan, invoke, limbs, save_painting
from PIL import Image

import thangka
from mythpose.evaluation import pictures
from thangka_data.core.annotation import merge
from thangka_data.formats.dataset_layout import portable_stem
from thangka_data.imaging.images import encode_image, probe
from thangka_data.stats import previews

HOSTILE = "<img src=x onerror=document.body.remove()> #1 %20 度母" if os.name != "nt" else "#1 %20 度母"
BODY = (TORSO, (10, 10, 150, 390), [(80, 20)])
ODD_ARM = (ARM, (200, 40, 380, 100), [(210, 50), (212, 52), (370, 90)])  # one bone is far too short


def save(stem, annotation, folder="labelme", **changes):
    Path(folder).mkdir(exist_ok=True)
    pixels = np.random.default_rng(list(stem.encode())).integers(0, 255, (25, 25, 3), np.uint8)
    Path(folder, f"{stem}.jpg").write_bytes(encode_image(pixels.repeat(16, 0).repeat(16, 1)))
    Path(folder, f"{stem}.json").write_text(json.dumps(document_of(annotation, f"{stem}.jpg") | changes))


def misspell(path):
    edit(path, lambda document: document["shapes"][-1].update(label="wirst"))


def entries_in(page):
    data = re.search(r'id="data">(.*?)</script>', Path(page).read_text("utf-8"))[1]
    return {entry["name"]: entry for entry in json.loads(data)["entries"]}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def browse(browser):
    """It also holds the page to raising no error and to asking the network for nothing."""
    context = browser.new_context(viewport={"width": 1000, "height": 720})
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))

    def opened(path):
        page.goto(Path(path).resolve().as_uri())
        return page

    yield opened
    context.close()
    assert not faults


def names(page):
    return page.locator(".card b").all_inner_texts()


def box_in_painting(page, selector):
    """In the pixels of a painting 400 wide."""
    return page.eval_on_selector(
        selector,
        """shape => {
            const box = shape.getBBox(), scale = 400 / shape.ownerSVGElement.viewBox.baseVal.width;
            return [box.x, box.y, box.x + box.width, box.y + box.height].map(value => Math.round(value * scale));
        }""",
    )


@pytest.fixture
def page(browse, tmp_path):
    """Of a dataset, with a warning, a refused file and augmented copies."""
    attendant = merge([limbs(BODY), fan(18)])  # the many-armed figure is the smaller
    save("attendant", replace(attendant, ignore_xyxy=np.array([[0.0, 0, 9, 9]])), flags={"</script><b>pair": True})
    save(HOSTILE, limbs(BODY, ODD_ARM))
    save("typo", fan(2))
    misspell("labelme/typo.json")
    invoke("convert", tmp_path / "labelme", "--fast", "--val", 0, "--test", 0, "--max-side", 300, status=1)
    invoke("augment", "--wear", "--workers", 1)
    invoke("stats", tmp_path / "dataset", "--html", "pages/report.html")
    assert tmp_path.name not in Path("pages/report.html").read_text("utf-8")
    return browse("pages/report.html")


def test_from_a_warning_to_its_picture_and_its_source_file(page):
    page.click("#summary >> text=1 warning")
    page.click(".finding.warning")
    page.wait_for_selector("#panes .large.loaded")
    assert box_in_painting(page, "#panes .mark") == list(ODD_ARM[1])
    assert box_in_painting(page, "#panes .limb.on") == list(ODD_ARM[1])
    assert page.inner_text("#source-file") == f"labelme/{HOSTILE}.json"
    page.click("#copy-path")
    page.wait_for_selector("text=Copied")
    assert Path(page.evaluate("navigator.clipboard.readText()")).samefile(f"labelme/{HOSTILE}.json")
    with page.expect_popup() as popup:
        page.click("#source-file")
    assert "imagePath" in popup.value.inner_text("body") and unquote(popup.value.url).endswith(f"/{HOSTILE}.json")
    popup.value.close()

    # A refused file shows its picture too, and is no warning.
    page.keyboard.press("ArrowLeft")
    assert "Refused" in page.inner_text("#details .note") and page.inner_text("#source-file") == "labelme/typo.json"
    x1, y1, x2, y2 = box_in_painting(page, "#panes .mark")
    assert np.allclose([(x1 + x2) / 2, (y1 + y2) / 2], fan(2).keypoints[-1, 6, :2], atol=1)
    page.go_back()
    assert page.is_hidden("#viewer") and page.is_visible(".finding.error")


def test_the_gallery_and_the_viewer(page):
    assert page.locator(".card.copy", has_text="Copy with wear").count() == 2
    page.uncheck("#copies")
    page.select_option("[name=kind]", "multi-armed")
    assert names(page) == ["attendant.jpg"] and "</script><b>pair" in page.inner_text(".card")
    page.go_back()
    assert page.input_value("[name=kind]") == "" and len(names(page)) == 2
    page.fill("[name=q]", f"warning: labelme/{HOSTILE}.json: shape 2")
    assert names(page) == [f"{portable_stem(HOSTILE)}.jpg"]
    page.fill("[name=q]", "labelme\\attendant.json")

    # By keyboard: open, step to a limb, which zooms, and close.
    page.press(".card", "Enter")
    whole = page.locator("#panes .picture").bounding_box()["height"]
    assert whole > 600 and page.locator("#panes .caption.number").count() == 18 and page.is_visible("#panes .ignored")
    page.keyboard.press("ArrowUp")
    assert page.get_attribute(".chip[aria-pressed=true]", "title") == "arm 18"
    assert page.locator("#panes .picture").bounding_box()["height"] > whole
    page.keyboard.press("Escape")
    page.wait_for_selector(".card:focus")

    page.set_viewport_size({"width": 320, "height": 600})
    for tab in ("Findings", "Counts", "Paintings"):
        page.click(f"nav >> text={tab}")
        assert page.evaluate("document.documentElement.scrollWidth") <= 320

    # An image that has been replaced is not shown under the old labels.
    Path("dataset/images/train/attendant.jpg").write_bytes(encode_image(np.zeros((9, 9, 3), np.uint8)))
    page.reload()
    page.click(".card")
    page.wait_for_selector("text=This is a preview")


def test_the_page_of_an_evaluation(browse, monkeypatch):
    monkeypatch.setattr(pictures, "_plot", lambda *_: None)  # slow, and tested with the scores
    for stem in ("a-right", "b-wrong"):
        save(stem, fan(4))
    save("a-right", fan(4), "predicted")
    found = merge([fan(4).select(np.arange(3)), limbs(ODD_ARM)])
    save("b-wrong", replace(found, scores=np.array([0.6, 0.7, 0.8, 0.9])), "predicted")
    thangka.evaluate("labelme", predictions="predicted", out="scores")
    page = browse("scores/report.html")
    assert names(page) == ["b-wrong.jpg", "a-right.jpg"] and "2 missed, 1 spurious" in page.inner_text(".card")
    page.click(".card")
    assert page.locator(".pane-title").all_inner_texts() == ["Labels", "Prediction"]
    assert page.locator(".pane:first-child .limb.unmatched").count() == 2
    page.keyboard.press("b")
    assert box_in_painting(page, ".pane:last-child .limb.unmatched") == list(ODD_ARM[1])
    assert page.inner_text("#source-file") == "labelme/b-wrong.json"


@pytest.mark.skipif(os.name == "nt", reason="needs a colon in a name")
def test_marks_follow_a_turned_image_and_outlive_the_source():
    save("a: b", limbs(BODY, ODD_ARM), version="3.0")
    exif = Image.Exif()
    exif[0x0112] = 6  # a quarter turn clockwise, which that old Labelme did not apply
    Image.new("RGB", (400, 400)).save("labelme/a: b.jpg", exif=exif)
    invoke("convert", "labelme", "--fast")
    shutil.rmtree("labelme")
    invoke("stats", "--html", "report.html")
    [entry] = entries_in("report.html").values()
    [note] = entry["notes"]
    assert note["boxes"] == [[0.75, 0.5, 0.9, 0.95]] and note["message"].startswith("shape 2: this arm")
    assert entry["file"] == "labelme/a: b.json" and "fileUrl" not in entry


def test_the_findings_of_an_earlier_manifest_reach_their_paintings():
    save("odd", limbs(BODY, ODD_ARM))
    invoke("convert", "labelme", "--fast")
    edit("dataset/thangka-manifest.json", lambda manifest: manifest.update(findings=[manifest["findings"][0][:2]]))
    invoke("stats", "--html", "report.html")
    assert [note["kind"] for note in entries_in("report.html")["odd.jpg"]["notes"]] == ["bone-length"]


def test_an_embedded_image_gets_a_large_copy_for_as_long_as_it_needs_one(monkeypatch):
    monkeypatch.setattr(previews, "_PIXELS", 1)  # as in a large collection
    save("a", fan(2))
    edit("labelme/a.json", lambda d: d.update(imageData=base64.b64encode(Path("labelme/a.jpg").read_bytes()).decode()))
    thangka.stats("labelme", html="labelme/report.html")
    [entry] = entries_in("labelme/report.html").values()
    assert entry["previewSide"] < 200 and probe(Path("labelme", entry["large"])).size_wh == (400, 400)
    save("a", fan(2))
    assert thangka.stats("labelme", html="labelme/report.html").left_out == {}
    assert sorted(os.listdir("labelme")) == ["a.jpg", "a.json", "report.html"]


def test_an_image_that_cannot_be_read_is_named_and_the_rest_are_shown():
    for number in range(2):
        save_painting("labelme", f"p{number}", number)
    invoke("convert", "labelme", "--fast", "--val", 0, "--test", 0)
    os.remove("dataset/images/train/p0.jpg")
    assert "p0.jpg: cannot be read" in invoke("stats", "--html", "report.html", status=1).stderr
    entries = entries_in("report.html")
    assert "unreadable" in entries["p0.jpg"] and entries["p1.jpg"]["large"] == "dataset/images/train/p1.jpg"
