import json
from pathlib import Path

import pytest
from helpers import contents, invoke

import thangka


def test_synthetic_paintings_are_repeatable_and_pass_the_checks():
    for out in "ab":
        invoke("synth", "--out", out, "--count", 40, "--size", 256)
    assert Path("a/synth-0-00007.jpg").read_bytes() == Path("b/synth-0-00007.jpg").read_bytes()
    assert json.loads(invoke("check", "a", "--json").stdout)["findings"] == []
    assert "exists" in invoke("synth", "--out", "a", status=1).output


def test_an_interrupted_run_finishes_and_an_edit_is_kept():
    images = thangka.synth(out="a", count=3, size=128).images
    whole = contents("a")
    for lost in (images[1].with_suffix(".json"), images[2], images[2].with_suffix(".json")):
        lost.unlink()
    thangka.synth(out="a", count=3, size=128)
    assert contents("a") == whole and len(whole) == 6
    images[2].with_suffix(".json").write_text("edited")
    images[0].unlink()
    images[0].with_suffix(".json").unlink()
    edited = contents("a")
    with pytest.raises(thangka.ThangkaError, match=r"00002\.json exists"):
        thangka.synth(out="a", count=3, size=128)
    assert contents("a") == edited
