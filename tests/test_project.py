import ast
import os
import pickle
import subprocess
import sys
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from helpers import invoke

import cli
import thangka
from gan.apply import Damage
from mythpose.data.batches import Batches
from mythpose.data.crops import Crops
from thangka_data.augment.recipe import Recipe
from thangka_data.augment.robe.placement import RobeSettings
from thangka_data.dataset.folder import load_split

ROOT = Path(__file__).parent.parent
LAYERS = [{"cli"}, {"thangka"}, {"mythpose", "gan"}, {"thangka_torch"}, {"thangka_data"}, {"textures"}]
PACKAGES = sorted(set().union(*LAYERS) - {"cli"})
COPYLEFT = {"labelme", "ultralytics"}
WITHOUT_TORCH = {"torch", "torchvision", "albumentations"}


@cache
def imports():
    """Each module's name, as a tuple, with the names that it imports anywhere in its text."""
    found = {}
    for path in [ROOT / "cli.py", *(path for package in PACKAGES for path in (ROOT / package).rglob("*.py"))]:
        names = []
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, path
                names += [f"{node.module}.{alias.name}" for alias in node.names]
        found[path.relative_to(ROOT).with_suffix("").parts] = [tuple(name.split(".")) for name in names]
    return found


def test_packages_import_one_way():
    depth = {package: level for level, layer in enumerate(LAYERS) for package in layer}
    for module, names in imports().items():
        package = module[0]
        barred = COPYLEFT | {other for other in depth if other != package and depth[other] <= depth[package]}
        if package != "cli":
            barred.add("click")
        if package in ("thangka_data", "textures"):
            barred |= WITHOUT_TORCH
        if module != ("thangka", "transforms", "offline"):
            barred.add("albumentations")
        assert not barred & {name[0] for name in names}, module


@pytest.mark.parametrize("package", PACKAGES)
def test_folders_import_one_way(package):
    graph = defaultdict(set)
    for module, names in imports().items():
        if module[0] == package:
            graph[module[1]] |= {name[1] for name in names if name[0] == package and name[1:]} - {module[1]}
    TopologicalSorter(graph).prepare()  # its CycleError lists the folders


@pytest.mark.parametrize(("package", "allowed"), [("thangka_data", "errors"), ("mythpose", "predictor")])
def test_no_loose_modules(package, allowed):
    assert {path.stem for path in (ROOT / package).glob("*.py")} == {"__init__", allowed}


def test_the_api_is_complete_and_documented():
    public = {name[-1] for name in imports()["thangka", "__init__"] if name[0] in PACKAGES}
    assert set(thangka.__all__) == public
    assert all(getattr(thangka, name).__doc__ for name in thangka.__all__)
    commands = [node for node in ast.walk(ast.parse((ROOT / "cli.py").read_bytes())) if isinstance(node, ast.Attribute)]
    assert {node.attr for node in commands if getattr(node.value, "id", "") == "thangka"} <= public


def test_light_commands_load_neither_torch_nor_albumentations_and_work_with_spawned_workers(source):
    Path("script.py").write_text(
        "import multiprocessing, sys, cli\n"
        "if __name__ == '__main__':\n"
        "    assert not {'numpy', 'cv2'} & sys.modules.keys()\n"
        "    multiprocessing.set_start_method('spawn')\n"
        "    for line in ('--help', 'convert labelme', 'check labelme', 'augment --robe --workers 2', 'stats'):\n"
        "        cli.main(line.split(), standalone_mode=False)\n"
        "    assert not {'torch', 'albumentations'} & sys.modules.keys()\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.returncode == 0 and "10 augmented images" in done.stdout, done.stderr


def test_networks_work_with_spawned_workers_and_names_that_the_pipe_cannot_hold(dataset):
    Path("script.py").write_text(
        "import multiprocessing, cli\n"
        "if __name__ == '__main__':\n"
        "    multiprocessing.set_start_method('spawn')\n"
        "    for line in ('predict labelme --out 唐卡', 'eval --split train'):\n"
        "        cli.main([*line.split(), '--weights', 'starter-small', '--imgsz', '256'], standalone_mode=False)\n"
        "    cli.main('gan apply labelme --out aged'.split(), standalone_mode=False)\n",
        "utf-8",
    )
    done = subprocess.run(
        [sys.executable, "script.py"], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert done.returncode == 0, done.stderr
    assert len(list(Path("唐卡").glob("*.json"))) == len(os.listdir("aged")) == 12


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
    assert "no dataset" in invoke("stats", "nowhere", status=1).stderr
