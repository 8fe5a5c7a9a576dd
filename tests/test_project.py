import ast
import subprocess
import sys
from pathlib import Path

from helpers import thangka

import cli

ROOT = Path(__file__).parent.parent
MAY_NOT_IMPORT = {
    "textures": {"thangka_data", "gan", "mythpose", "cli", "torch", "click"},
    "thangka_data": {"gan", "mythpose", "cli", "torch", "click"},
    "gan": {"mythpose", "cli", "click"},
    "mythpose": {"gan", "cli", "click"},
}


def test_imports_point_one_way():
    for package, barred in MAY_NOT_IMPORT.items():
        for path in (ROOT / package).rglob("*.py"):
            nodes = [
                node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Import | ast.ImportFrom)
            ]
            imported = {getattr(node, "module", alias.name).split(".")[0] for node in nodes for alias in node.names}
            assert not imported & barred, path


def test_light_commands_load_no_torch_and_work_with_spawned_workers(source):
    Path("script.py").write_text(
        "import multiprocessing, sys, cli\n"
        "if __name__ == '__main__':\n"
        "    multiprocessing.set_start_method('spawn')\n"
        "    for line in ('--help', 'convert labelme', 'check labelme', 'augment --robe --workers 2', 'stats'):\n"
        "        cli.main(line.split(), standalone_mode=False)\n"
        "    sys.exit('torch' in sys.modules)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.returncode == 0 and "10 augmented images" in done.stdout, done.stderr


def test_the_demo(monkeypatch):
    shorter = [line.replace("120", "10").replace("--minutes 1", "--epochs 1 --imgsz 64") for line in cli.DEMO]
    monkeypatch.setattr(cli, "DEMO", shorter)
    assert "multi-armed" in thangka("demo").output
    assert list(Path("thangka-demo/predicted").glob("*.pose.jpg"))


def test_wrong_usage(dataset):
    for line in ("augment", "convert nowhere", "convert labelme --val 0.6 --test 0.6", "check labelme --encoding hex"):
        assert "Error" in thangka(*line.split(), status=2).stderr
    assert "no dataset" in thangka("stats", "labelme", status=1).stderr
