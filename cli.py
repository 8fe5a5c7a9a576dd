"""The `thangka` command: options in, one call of the `thangka` package, the result printed."""

import functools
import io
import json
import logging
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

import click

import thangka
from mythpose.inference.defaults import DEFAULT_CONF
from thangka_data.errors import UsageError, has_error
from thangka_data.utils.memory import tune_memory

EXISTING = click.Path(exists=True)
FILE = click.Path(exists=True, dir_okay=False)
FOLDER = click.Path(exists=True, file_okay=False)
NEW_FILE = click.Path(dir_okay=False)
NEW_FOLDER = click.Path(file_okay=False)
WEIGHTS = "starter|starter-small|FILE"
DEMO = (
    "synth --out labelme --count 120 --size 480 --seed 1",  # the starter weights have seen seed 0
    "convert labelme",
    "augment --robe --cyclegan",
    "train --minutes 1",
    "predict dataset/images/test --out predicted --format labelme --format pictures",
    "stats --html report.html",
)

option = functools.partial(click.option, show_default=True)
flag = functools.partial(click.option, is_flag=True)
dataset_argument = click.argument("dataset", type=NEW_FOLDER, default="dataset")
seed_option = option("--seed", type=int, default=0, metavar="N", help="Fixes every random choice.")
device_option = option("--device", help="cpu, cuda, cuda:N or mps.  [default: a GPU if there is one]")
schema_option = option("--schema", type=FILE, help="A YAML file of parts and joints, in place of the Thangka one.")
json_option = flag("--json", "as_json", help="Print only JSON.")
weights_option = option("--weights", metavar=WEIGHTS, help="The model.  [default: the best run in runs/, else starter]")
refine_option = option(
    "--refine",
    metavar="starter|none|FILE",
    help="HRNet-MSFA weights that place the joints again.  [default: none]",
)
conf_option = option("--conf", type=float, default=DEFAULT_CONF, help="The least score of a limb.")
looks_option = option(
    "--looks",
    type=click.Choice([1, 2]),
    help="2 goes on to tiles, and close-ups of each figure.  [default: 2 for starter and your --closeups models]",
)
imgsz_option = option("--imgsz", type=int, metavar="N", help="The longer side that the model sees.")


class Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except UsageError as cause:
            raise click.UsageError(str(cause)) from None
        except thangka.ThangkaError as cause:
            raise click.ClickException(str(cause)) from None


def show(result: Any, as_json: bool = False, with_findings: bool = True) -> None:
    """Findings go to stderr, and the result's own summary to stdout. An error among them gives status 1."""
    from thangka_data.utils.report import summarise

    for line in summarise(result.findings) if with_findings else ():
        click.echo(line, err=True)
    if text := json.dumps(result.as_dict(), indent=1) if as_json else str(result):
        click.echo(text)
    if has_error(result.findings):
        sys.exit(1)


def option_group(*options: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for add in reversed(options):
            command = add(command)
        return command

    return decorate


generator_option = option("--generator", type=FILE, help="A generator from `gan train`.  [default: the bundled one]")
strength_option = option("--strength", type=float, default=1.0, help="Scales the ageing and the wear, up to 2.")
encoding_option = option("--encoding", default="utf-8", help="Of the annotation files.")
fast_option = flag("--fast", help="Do not decode images: find only byte-identical copies.")
effect_options = option_group(
    flag("--robe", help="Dress the central figure in a robe that covers its arms and legs."),
    flag("--cyclegan", help="Age the colours with the CycleGAN."),
    flag("--wear", help="Add creases, cracks, rubbed and lost paint, water marks and soot."),
    strength_option,
    option("--robe-share", type=float, default=1.0, help="The share of arms and legs that get a robe."),
    option("--robe-r", type=(float, float), default=(0.05, 0.1), metavar="LOW HIGH", help="r, in image widths."),
    option("--textures", type=FOLDER, help="A folder of cloth images.  [default: the built-in library]"),
    generator_option,
    option("--transforms", type=FILE, help="A pipeline saved by albumentations."),
)
SWITCHES = "classic robe cyclegan wear assb fusion kal msfa attention scales distance angle"
training_options = option_group(
    option(
        "--model",
        type=click.Choice(["mythpose", "yolo11", "hrnet-msfa"]),
        default="mythpose",
        help="yolo11 has no ASSB, fusion or KAL. hrnet-msfa trains a refiner, on crops.",
    ),
    option(
        "--without",
        type=click.Choice(SWITCHES.split()),
        metavar="PART",
        multiple=True,
        help="Switch off classic (augmentation), or robe, cyclegan or wear; "
        "MythPose's assb, fusion or kal; msfa, or its attention or scales; "
        "or the structural loss's distance or angle.",
    ),
    flag("--structural", help="Add the loss on bone lengths and angles. hrnet-msfa has it already."),
    option("--width", type=click.Choice([16, 18, 32, 48]), help="Of HRNet.  [default: 16 on CPU, else 32]"),
    option(
        "--optimiser", type=click.Choice(["muon", "adam"]), help="[default: adam for hrnet-msfa or paper, else muon]"
    ),
    option("--backbone", metavar="NAME", help="A timm model, or ViT. Its pretrained weights are downloaded."),
    option("--init", metavar="NAME|none|FILE", help="First weights.  [default: starter-small on a CPU, else starter]"),
    flag(
        "--closeups/--no-closeups",
        default=None,
        help="Train on close-ups of figures. The model then looks twice.  [default: as the first weights]",
    ),
    option(
        "--preset",
        type=click.Choice(["default", "paper"]),
        default="default",
        help="paper: as published, from a pretrained backbone, which is downloaded.",
    ),
    imgsz_option,
    option("--batch", type=int, metavar="N", help="Images or crops a step.  [default: by the device]"),
    option("--epochs", type=int, metavar="N", help="Stop after this many.  [default: by the dataset's size]"),
    option("--lr", type=float, help="The highest learning rate.  [default: by the optimiser, batch and first weights]"),
    effect_options,
)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="thangka")
def main() -> None:
    """From Labelme files of Thangka paintings to a trained pose model: convert, augment, train, stats."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and slow every start
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # we report failures ourselves
    warnings.filterwarnings("ignore", category=UserWarning, module="PIL")
    logging.getLogger("tifffile").disabled = True
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows gives a pipe an encoding that has no Tibetan
        sys.stdout.reconfigure(errors="backslashreplace")
    tune_memory()


@main.command()
@click.argument("sources", metavar="[SOURCE...]", nargs=-1, type=EXISTING)
@option("--out", type=NEW_FOLDER, default="dataset", help="The folder to make or bring up to date.")
@option("--schema", metavar="default|FILE", help="A YAML file of parts and joints.  [default: as last time, else ours]")
@option("--encoding", help="Of the annotation files.  [default: as last time, else utf-8]")
@fast_option
@option("--val", type=float, help="The share for validation.  [default: as last time, else 0.1]")
@option("--test", type=float, help="The share for testing.  [default: as last time, else 0.1]")
@option("--seed", type=int, metavar="N", help="Of the split.  [default: as last time, else 0]")
@option("--max-side", type=int, metavar="N", help="Shrink larger images to this; 0 for none.  [default: as last time]")
@flag(
    "--mask-ignored/--no-mask-ignored",
    default=None,
    help="Paint ignore regions grey in images/ itself.  [default: as last time]",
)
@flag(
    "--unreviewed/--no-unreviewed", default=None, help="Admit unreviewed predictions to train.  [default: as last time]"
)
@flag("--replace", help="Drop the earlier sources that are not named again, and their paintings.")
@flag("--dry-run", help="Show what would change, and write nothing.")
@option(
    "--to",
    type=click.Choice(["dataset", "labelme", "cvat", "mmpose", "huggingface"]),
    default="dataset",
    help="YOLO and COCO, Labelme files, or a folder for another tool.",
)
def convert(sources: tuple[str, ...], **options: Any) -> None:
    """Convert Labelme, COCO, YOLO or MPII files into a YOLO and COCO dataset."""
    show(thangka.convert(*sources, **options))


@main.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=EXISTING)
@schema_option
@encoding_option
@fast_option
@json_option
@flag("--all", "in_full", help="List every finding, not a few of each kind.")
@option("--weights", metavar=WEIGHTS, help="Also rank the files by how much this model disagrees with them.")
def check(sources: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Report wrong and unusual labels, by file and shape. Writes nothing."""
    show(thangka.check(*sources, **options), as_json, with_findings=False)  # they are its summary


@main.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=EXISTING)
@encoding_option
def schema(sources: tuple[str, ...], **options: Any) -> None:
    """Print a schema drafted from the sources' classes, joints, flips and bones, for --schema."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a schema is UTF-8, whatever the pipe's encoding
        sys.stdout.reconfigure(encoding="utf-8")
    show(thangka.schema(*sources, **options))


@main.command()
@dataset_argument
@effect_options
@flag("--classic", help="Grayscale, colour jitter, crop, Mosaic, CutMix, flip, blur and rotation.")
@option("--copies", type=int, default=1, help="Of each training image. 0 removes them all.")
@seed_option
@option("--workers", type=int, metavar="N", help="Processes.  [default: one a core]")
@option("--device", help="For --cyclegan: cpu, cuda or cuda:N.  [default: a GPU if there is one]")
@option("--preview", type=NEW_FILE, help="Draw a before-and-after sheet to this file, and change nothing.")
@option("--skeletons/--no-skeletons", default=True, help="Draw the labels on the preview.")
def augment(**options: Any) -> None:
    """Make augmented copies of the training images. They replace the previous copies."""
    show(thangka.augment(**options))


@main.command()
@click.argument("dataset", type=NEW_FOLDER, required=False)
@option("--out", type=NEW_FOLDER, help="The run folder.  [default: a new one in runs/]")
@training_options
@option("--minutes", type=float, metavar="N", help="Stop after this long. The schedule is fitted to it.")
@option("--patience", type=int, metavar="N", help="Stop after this many validations without a better score.")
@flag("--include-seen", help="Also validate on paintings that the first weights were trained on.")
@flag("--resume", help="Continue the run in --out, or the newest, with its dataset and settings.")
@seed_option
@device_option
def train(**options: Any) -> None:
    """Train a model. Size, batch and length suit the device unless you give them."""
    show(thangka.train(**options, log=click.echo))


@main.command()
@click.argument("design", metavar="modules|augmentation|FILE")
@dataset_argument
@option("--out", type=NEW_FOLDER, required=True, help="For the runs and tables. Name it again to go on after a stop.")
@option("--folds", type=int, metavar="N", help="1 keeps the dataset's split.  [default: the file's, else 5]")
@option("--seeds", type=int, metavar="N", help="Runs of each arm on each fold.  [default: the file's, else 1]")
@option("--at-once", type=int, metavar="N", help="Runs at the same time.  [default: by cores and memory]")
@training_options
@seed_option
@device_option
def study(**options: Any) -> None:
    """Compare ways to train on folds of a dataset, and write the tables as CSV, Markdown and LaTeX."""
    show(thangka.study(**options, log=click.echo))


@main.command()
@click.argument("images", type=EXISTING)
@option("--out", type=NEW_FOLDER, required=True, help="The folder to write into. Edited files in it are kept.")
@weights_option
@refine_option
@conf_option
@option(
    "--format",
    "formats",
    type=click.Choice(["labelme", "csv", "coco", "pictures", "gradcam"]),
    multiple=True,
    default=["labelme"],
    help="What to write; csv has a row for each figure. Repeat it for several.",
)
@imgsz_option
@looks_option
@device_option
def predict(**options: Any) -> None:
    """Find the limbs in images, and rank the images for review in review.csv."""
    show(thangka.predict(**options))


@main.command()
@weights_option
@option("--out", type=NEW_FILE, help="The ONNX file.  [default: beside the checkpoint]")
@imgsz_option
def export(**options: Any) -> None:
    """Write a model as ONNX, and check it against torch."""
    show(thangka.export(**options))


@main.command("eval")
@click.argument("dataset", metavar="[DATASET|SOURCE]", type=click.Path(), default="dataset")
@option(
    "--weights",
    metavar=WEIGHTS,
    multiple=True,
    help="The model. Repeat it to compare others with the first.  [default: the best run in runs/, else starter]",
)
@refine_option
@option("--predictions", type=FOLDER, multiple=True, help="Score these Labelme files, in place of a model. Repeatable.")
@option("--split", type=click.Choice(["train", "val", "test"]), help="[default: val of a dataset; all of a source]")
@flag("--include-seen", help="Also score the paintings that the model was trained on.")
@conf_option
@imgsz_option
@looks_option
@option("--out", type=NEW_FOLDER, help="Write plots, and report.html with labels beside predictions, here.")
@json_option
@device_option
def evaluate(as_json: bool, **options: Any) -> None:
    """Score a model, or a folder of predictions, on one split or on any source."""
    show(thangka.evaluate(**options, log=functools.partial(click.echo, err=True)), as_json)


@main.command()
@click.argument("sources", metavar="[DATASET|SOURCE...]", nargs=-1, type=click.Path())
@json_option
@option("--html", type=NEW_FILE, help="Also write a page of paintings, findings and charts. It works offline.")
@schema_option
@encoding_option
def stats(sources: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Count the images, figures, limbs and joints of a dataset, or of any sources, by split and by tag."""
    show(thangka.stats(*sources, **options), as_json)


@main.command()
@click.argument("folder", type=FOLDER)
@schema_option
def annotate(**options: Any) -> None:
    """Open a folder of images, or of predictions, in Labelme, with our labels and in the order of review.csv."""
    show(thangka.annotate(**options))


@main.command()
@click.argument("a", metavar="SOURCE_A", type=EXISTING)
@click.argument("b", metavar="SOURCE_B", type=EXISTING)
@option("--out", type=NEW_FILE, default="diff.jpg", help="The sheet of the paintings that differ most.")
@schema_option
@encoding_option
@json_option
def diff(as_json: bool, **options: Any) -> None:
    """Compare two labellings of the same paintings, by part and joint."""
    show(thangka.diff(**options), as_json)


@main.command()
@option("--out", type=NEW_FOLDER, required=True, help="The folder for the images and their Labelme files.")
@option("--count", type=int, default=100, metavar="N", help="How many.")
@option("--size", type=int, default=640, metavar="N", help="Their height in pixels.")
@seed_option
def synth(**options: Any) -> None:
    """Paint Thangka-like figures, with exact labels."""
    show(thangka.synth(**options))


@main.command()
@click.pass_context
def demo(context: click.Context) -> None:
    """Run the whole pipeline on paintings drawn here, in a new folder. It takes under two minutes."""
    from thangka_data.utils.files import new_folder

    folder = new_folder(Path("thangka-demo"))
    with chdir(folder):
        for line in DEMO:
            click.secho(f"\n$ thangka {line}", bold=True)
            name, *arguments = line.split()
            with main.commands[name].make_context(name, arguments, context.parent) as step:
                step.command.invoke(step)
    click.echo(f"\nThe predictions are drawn in {folder / 'predicted'}. For the data, open {folder / 'report.html'}")


@main.group(invoke_without_command=True)
@click.pass_context
def textures(context: click.Context) -> None:
    """List, preview or cut the textures that robes are made of."""
    if not context.invoked_subcommand:
        context.invoke(textures_list)


folder_option = option("--textures", type=FOLDER, help="Your own folder.  [default: the built-in library]")


@textures.command("list")
@folder_option
def textures_list(**options: Any) -> None:
    """Print their names."""
    show(thangka.list_textures(**options))


@textures.command("preview")
@click.argument("sheet", type=NEW_FILE)
@folder_option
def textures_preview(**options: Any) -> None:
    """Draw them on one SHEET (.png or .jpg), in the order of the list."""
    show(thangka.preview_textures(**options))


@textures.command("cut")
@click.argument("source", type=EXISTING)
@option("--out", type=NEW_FOLDER, required=True, help="The folder to add textures to.")
@schema_option
@encoding_option
def textures_cut(**options: Any) -> None:
    """Cut textures from your regions labelled `robe`, or else from the cloth over hidden joints."""
    show(thangka.cut_textures(**options))


@main.group()
def gan() -> None:
    """Train or apply the damage simulator."""


@gan.command("train")
@click.argument("clean", type=FOLDER)
@click.argument("damaged", type=FOLDER)
@option("--out", type=NEW_FOLDER, help="The run folder.  [default: a new one in runs/]")
@option("--preset", type=click.Choice(["compact", "paper"]), default="compact", help="paper is the 9-block ResNet.")
@option("--steps", type=int, metavar="N", help="Stop after this many.  [default: the preset's]")
@option("--minutes", type=float, metavar="N", help="Stop after this long.")
@option("--holdout", type=float, default=0.0, help="The share of damaged paintings to keep out, for measuring.")
@flag("--resume", help="Continue the run in --out, or the newest.")
@seed_option
@device_option
def gan_train(**options: Any) -> None:
    """Learn what age does, from a folder of clean paintings and an unrelated one of damaged paintings."""
    show(thangka.train_gan(**options, log=click.echo))


@gan.command("apply")
@click.argument("images", type=EXISTING)
@option("--out", type=NEW_FOLDER, required=True, help="Where the aged JPEGs go.")
@generator_option
@strength_option
@flag("--overwrite", help="Replace files of the same name in --out.")
@seed_option
@device_option
def gan_apply(**options: Any) -> None:
    """Age an image, or every image in a folder."""
    show(thangka.apply_gan(**options))


if __name__ == "__main__":
    main()
