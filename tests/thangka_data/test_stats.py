import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import invoke, painting, save_painting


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
