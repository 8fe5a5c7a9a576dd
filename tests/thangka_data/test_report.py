import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import SCHEMA, edit, invoke, painting, save_painting


def test_counts(dataset):
    total = json.loads(invoke("stats", "--json").stdout)["total"]
    truths = [painting(number)[1] for number in range(12)]
    assert list(total["limbs_by_part"].values()) == np.bincount(np.hstack([t.classes for t in truths])).tolist()
    assert total["joints"]["elbow"]["hidden"] == sum((truth.keypoints[:, 5, 2] == 1).sum() for truth in truths)
    assert total["figures_by_kind"]["multi-armed"] == sum((truth.classes == 2).sum() > 2 for truth in truths)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_in_a_browser(source, tmp_path):
    save_painting(source, "<img src=x onerror=document.body.remove()>", 0)
    invoke("convert", source)
    invoke("augment", "--wear")
    invoke("stats", "--html", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert str(tmp_path) not in page
    search = "<script>$('name').value = 'P1'; $('name').dispatchEvent(new Event('input', {bubbles: true}))</script>"
    Path("page.html").write_text(page + search, encoding="utf-8")
    quiet = "headless no-sandbox disable-gpu no-first-run disable-background-networking disable-component-update"
    flags = [f"--{flag}" for flag in (*quiet.split(), "dump-dom", f"user-data-dir={tmp_path / 'profile'}")]
    done = subprocess.run(["chromium", *flags, (tmp_path / "page.html").as_uri()], capture_output=True, timeout=100)
    shown = re.sub(r"(?s)<script.*?</script>", "", done.stdout.decode())
    assert "13 paintings" in shown and "duplicate: 1" in shown and "&lt;img src=x" in shown
    assert re.findall(r"<figcaption>(p\d+)\.jpg", shown).count("p10") == 1 and shown.count('class="family') == 3
    assert "_aug1.jpg" in shown


def test_synthetic_paintings_are_repeatable_and_pass_the_checks():
    for out in "ab":
        invoke("synth", "--out", out, "--count", 40, "--size", 256)
    assert Path("a/synth-0-00007.jpg").read_bytes() == Path("b/synth-0-00007.jpg").read_bytes()
    assert json.loads(invoke("check", "a", "--json").stdout)["findings"] == []
    assert "exists" in invoke("synth", "--out", "a", status=1).output


def test_check_ranks_labels_by_disagreement(source, monkeypatch):
    class Oracle:
        schema, least_side = SCHEMA, 256
        answers = iter(sorted(range(12), key=str))

        def __call__(self, *_):
            return painting(next(self.answers))[1]

    monkeypatch.setattr("mythpose.predictor.Predictor.load", lambda _: Oracle())
    edit(source / "p7.json", lambda d: d.update(shapes=[s for s in d["shapes"] if s["group_id"] != 1]))
    ranking = json.loads(invoke("check", source, "--json", "--weights", source / "p0.jpg").stdout)["ranking"]
    assert (Path(ranking[0]["file"]).name, ranking[0]["limbs_not_labelled"]) == ("p7.json", 1)
    assert ranking[1]["disagreement"] == 0
