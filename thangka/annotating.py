"""`annotate`: starting Labelme with our labels. It is a separate program, never imported."""

import re
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from thangka.arguments import command, existing, optional_path
from thangka_data.core.schema import Schema, load_schema
from thangka_data.errors import Finding, ThangkaError, UsageError
from thangka_data.review.label_files import LabelFile, read_label_file
from thangka_data.review.worklist import make_worklist
from thangka_data.review.workspace import WORKSPACE, workspace_in
from thangka_data.utils.files import StrPath, size_and_date
from thangka_data.utils.report import counted, summarise

_POLL_SECONDS = 1


@dataclass(frozen=True)
class AnnotateResult:
    """What was done while Labelme was open."""

    folder: Path
    saved: list[Path]  # Labelme files
    unfinished: list[Path]  # those that are neither ticked nor drawn by hand, or do not exist yet
    findings: list[Finding]

    def __str__(self) -> str:
        left = counted(len(self.unfinished), "painting")
        return f"{self.folder}: saved {counted(len(self.saved), 'file')}; {left} left to review."


def labelme_settings(schema: Schema) -> dict[str, object]:
    joints = "|".join(map(re.escape, schema.joint_names))
    regions = [*schema.part_names, *schema.ignore_labels[:1], *schema.passed_over_labels[:1]]
    return {
        "labels": list(dict.fromkeys([*regions, *schema.joint_names])),
        "validate_label": "exact",
        "label_flags": {f"^({joints})$": ["occluded"]},
        "flags": ["reviewed"],
        "sort_labels": False,
    }


@command
def annotate(folder: StrPath, *, schema: StrPath | None = None) -> AnnotateResult:
    """Open a folder of images, or of predictions, in Labelme, set up with our labels. Returns when that is closed."""
    root, settings = existing(folder), labelme_settings(load_schema(optional_path(schema)))
    if not root.is_dir():
        raise UsageError(f"{root} is a file; name its folder")
    program = shutil.which("labelme", path=sysconfig.get_path("scripts")) or shutil.which("labelme")
    if program is None:
        raise ThangkaError("Labelme is not installed; install the `annotate` extra, or run `pip install labelme`")
    findings = []
    if (root / WORKSPACE).exists():
        with workspace_in(root) as left_behind:
            findings += left_behind.findings
    worklist = make_worklist(root)
    findings += worklist.findings
    if not worklist.files:
        advice = f"{root} holds no images, nor Labelme files of any; name a folder of either"
        raise ThangkaError("\n".join([advice, *summarise(findings)]))
    stamps = [size_and_date(file.path) for file in worklist.files]
    if worklist.opens_in_place:
        status = _run_labelme(program, root, settings)
    else:
        with workspace_in(root) as workspace:
            workspace.fill(worklist.files)
            status = _run_labelme(program, workspace.path, settings, workspace.pass_on)
        findings += workspace.findings
    if status:
        reason = f"Labelme ended with status {status}; its own messages are above, and what it saved is kept"
        raise ThangkaError("\n".join([reason, *summarise(findings)]))
    changed = {file.path for file, stamp in zip(worklist.files, stamps) if size_and_date(file.path) != stamp}
    unfinished = [file.path for file in worklist.files if not _is_finished(file, file.path in changed)]
    return AnnotateResult(root, sorted(filter(Path.exists, changed)), unfinished, findings)


def _is_finished(before: LabelFile, changed: bool) -> bool:
    with suppress(ThangkaError, OSError):
        now = read_label_file(before.path) if changed else before
        return bool(now and now.finished)
    return False


def _run_labelme(
    program: str, folder: Path, settings: dict[str, object], meanwhile: Callable[[], None] = lambda: None
) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "labelme.yaml")
        file.write_text(yaml.safe_dump(settings), "ascii")
        with subprocess.Popen([program, str(folder.resolve()), "--config", str(file)]) as process:
            try:
                while True:
                    with suppress(subprocess.TimeoutExpired):
                        return process.wait(_POLL_SECONDS)
                    meanwhile()
            finally:  # on Ctrl-C, it must not go on saving into a workspace that is gone
                process.terminate()
                process.wait()
