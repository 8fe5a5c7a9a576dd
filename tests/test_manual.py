"""The manual names only commands, options and files that exist."""

import re
import shlex
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from helpers import painting

import cli
import thangka
from thangka_data.imaging.images import encode_image

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_links(page):
    text = page.read_text("utf-8")
    for line in re.findall(r"(?:^|`|run )thangka ([a-z][^`\n]*)", text, re.MULTILINE):
        command, words = cli.main, shlex.split(line, comments=True)
        while isinstance(command, click.Group) and words:
            command = command.commands[words.pop(0)]
        assert {word for word in words if word.startswith("--")} <= {
            o for p in command.params for o in p.opts + p.secondary_opts
        }, line
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def run_examples(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    names = {}
    exec("\n".join(examples), names)
    return names


def test_the_example_of_predicting(capsys):
    Path("painting.jpg").write_bytes(encode_image(painting(0, 640)[0]))
    run_examples("predicting.md")
    assert "wrist" in capsys.readouterr().out


def test_the_examples_of_the_library(source, monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    names = run_examples("python.md")
    assert names["result"].counts["train"] == len(names["data"]) == 10
    assert set(names["limbs"]["image"]) == {0, 1} and "wrist_x" in names["limbs"]
    assert names["images"].shape[1:] == (3, 320, 256) and names["annotation"].size_wh == (256, 320)
    assert thangka.augment(transforms="pipeline.json", workers=1).counts["images"] == 10


def test_completion():
    typed = {"COMP_WORDS": "thangka train --mo", "COMP_CWORD": "2", "_THANGKA_COMPLETE": "bash_complete"}
    assert "--model" in CliRunner().invoke(cli.main, prog_name="thangka", env=typed).output
