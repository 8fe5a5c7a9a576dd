import ast
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import invoke

import cli
from gan.apply import Damage
from mythpose.data.batches import Batches
from mythpose.data.crops import Crops
from thangka_data.augment.recipe import Recipe
from thangka_data.augment.robe.placement import RobeSettings
from thangka_data.dataset.folder import load_split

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


def test_networks_work_with_spawned_workers_and_names_that_the_pipe_cannot_hold(dataset):
    Path("script.py").write_text(
        "import multiprocessing, cli\n"
        "if __name__ == '__main__':\n"
        "    multiprocessing.set_start_method('spawn')\n"
        "    for line in ('predict labelme --out 唐卡', 'eval --split train', 'gan apply labelme --out aged'):\n"
        "        cli.main(line.split(), standalone_mode=False)\n",
        "utf-8",
    )
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert done.returncode == 0, done.stderr
    assert len(os.listdir("唐卡")) == len(os.listdir("aged")) == 12


@pytest.mark.parametrize("kind", [Batches, Crops])
def test_batches_can_be_sent_to_a_spawned_loader(dataset, kind):
    schema, samples = load_split(dataset, "train")
    batches = kind(samples, schema, Recipe(RobeSettings(), Damage(), True, True).prepared()[0], 64, 4, 0, 1)
    assert (pickle.loads(pickle.dumps(batches))[3, 1.0][0] == batches[3, 1.0][0]).all()


def test_the_demo(monkeypatch):
    shorter = [line.replace("120", "10").replace("--minutes 1", "--epochs 1 --imgsz 64") for line in cli.DEMO]
    monkeypatch.setattr(cli, "DEMO", shorter)
    assert "multi-armed" in invoke("demo").output
    assert list(Path("thangka-demo/predicted").glob("*.pose.jpg"))


def test_wrong_usage(dataset):
    for line in ("augment", "convert nowhere", "convert labelme --val 0.6 --test 0.6", "check labelme --encoding hex"):
        assert "Error" in invoke(*line.split(), status=2).stderr
    assert "no dataset" in invoke("stats", "labelme", status=1).stderr
