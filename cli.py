"""The `thangka` command: options in, one call out. Imports are local, so a command loads only what it uses."""

import functools
import io
import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mythpose.defaults import DEFAULT_CONF
from thangka_data.errors import Finding, ThangkaError, has_error
from thangka_data.memory import tune_memory

if TYPE_CHECKING:
    from thangka_data.augment.recipe import Recipe

EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)
COUNT, SEED = click.IntRange(1), click.IntRange(0, 2**32 - 1)
SHARE, POSITIVE = click.FloatRange(0, 1), click.FloatRange(0, min_open=True)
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
seed_option = option("--seed", type=SEED, default=0, metavar="N", help="Fixes every random choice.")
device_option = option("--device", help="cpu, cuda or cuda:N.  [default: cuda if there is one]")
schema_option = option("--schema", type=FILE, help="A YAML file of parts and joints, in place of the Thangka one.")
json_option = flag("--json", "as_json", help="Print only JSON.")
weights_option = option(
    "--weights", metavar="starter|FILE", help="The model.  [default: the best of the newest run in runs/, else starter]"
)
refine_option = option(
    "--refine",
    metavar="starter|none|FILE",
    help="HRNet-MSFA weights that sharpen the joints.  [default: starter with the starter weights, else none]",
)
conf_option = option("--conf", type=click.FloatRange(0.001, 1), default=DEFAULT_CONF, help="The least score of a limb.")
imgsz_option = option(
    "--imgsz", type=click.IntRange(64, 4096), metavar="N", help="The longer side that the model sees."
)


class Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except ThangkaError as cause:
            raise click.ClickException(str(cause)) from None
        except BrokenPipeError:
            raise
        except OSError as cause:
            where = f"{cause.filename}: " if cause.filename else ""
            raise click.ClickException(f"{where}{cause.strerror or cause}; put that right and run again") from None


def finish(findings: Sequence[Finding], *summary: str) -> None:
    from thangka_data.report import summarise

    for line in summarise(findings):
        click.echo(line, err=True)
    for line in summary:
        click.echo(line)
    if has_error(findings):
        sys.exit(1)


def text_encoding(_context: click.Context, _option: click.Parameter, name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise click.BadParameter("no such text encoding; try gbk, cp1252 or utf-16") from None
    return name


encoding_option = option("--encoding", default="utf-8", callback=text_encoding, help="Of the annotation files.")


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    for decorate in (
        flag("--fast", help="Do not decode images: find only byte-identical copies."),
        encoding_option,
        schema_option,
        click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=EXISTING),
    ):
        command = decorate(command)
    return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="thangka")
def main() -> None:
    """From Labelme files of Thangka paintings to a trained pose model: convert, augment, train, stats."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and slow every start
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows gives a pipe an encoding that has no Tibetan
        sys.stdout.reconfigure(errors="backslashreplace")
    tune_memory()


@main.command()
@source_options
@option("--out", type=NEW_FOLDER, default="dataset", help="The folder to make or bring up to date.")
@option("--val", type=SHARE, help="The share for validation.  [default: as last time, else 0.1]")
@option("--test", type=SHARE, help="The share for testing.  [default: as last time, else 0.1]")
@option("--seed", type=SEED, metavar="N", help="Of the split.  [default: as last time, else 0]")
@option("--max-side", type=click.IntRange(32), metavar="N", help="Shrink larger images, and their labels, to this.")
@flag("--mask-ignored", help="Paint ignore regions grey, for trainers that know none.")
@flag("--unreviewed", help="Admit predictions that nobody has reviewed, to train only.")
@option("--to", type=click.Choice(["dataset", "labelme"]), default="dataset", help="YOLO and COCO, or Labelme files.")
def convert(
    sources: tuple[Path, ...], out: Path, schema: Path | None, encoding: str, max_side: int | None, to: str, **rest: Any
) -> None:
    """Convert Labelme, COCO, YOLO or MPII files into a YOLO and COCO dataset."""
    from thangka_data.dataset.build import BuildOptions, build_dataset
    from thangka_data.schema import load_schema
    from thangka_data.sources.painting import ReadSettings
    from thangka_data.write_back import write_labelme

    settings, options = ReadSettings(load_schema(schema), encoding, max_side), BuildOptions(**rest)
    if (options.val or 0) + (options.test or 0) >= 1:
        raise click.UsageError("--val and --test must leave a share for training")
    if to == "labelme" and out == Path("dataset"):
        raise click.UsageError("--to labelme needs an --out folder")
    report = (
        write_labelme(sources, out, settings) if to == "labelme" else build_dataset(sources, out, settings, options)
    )
    finish(report.findings, *report.lines)


@main.command()
@source_options
@json_option
@flag("--all", "in_full", help="List every finding, not a few of each kind.")
@option("--weights", metavar="starter|FILE", help="Also rank the files by how much this model disagrees with them.")
def check(
    sources: tuple[Path, ...],
    schema: Path | None,
    encoding: str,
    fast: bool,
    as_json: bool,
    in_full: bool,
    weights: str | None,
) -> None:
    """Report wrong and unusual labels, by file and shape. Writes nothing."""
    from thangka_data.report import check_report
    from thangka_data.schema import load_schema
    from thangka_data.sources.painting import ReadSettings
    from thangka_data.sources.survey import survey_once

    settings, ranking = ReadSettings(load_schema(schema), encoding), None
    found = survey_once(sources, settings, fast)
    if weights:
        from mythpose.predictor import Predictor
        from mythpose.scoring.disagreement import rank_labels

        ranking = rank_labels(found.paintings, settings, Predictor.load(weights))
    document, lines = check_report(found, ranking, in_full)
    click.echo(json.dumps(document, indent=1) if as_json else "\n".join(lines))
    if has_error(found.findings):
        sys.exit(1)


def effect_options(command: Callable[..., None]) -> Callable[..., None]:
    for decorate in (
        option("--generator", type=FILE, help="A generator from `gan train`.  [default: the bundled one]"),
        option("--textures", type=FOLDER, help="A folder of cloth images.  [default: the built-in library]"),
        option("--robe-r", type=(SHARE, SHARE), default=(0.05, 0.1), metavar="LOW HIGH", help="r, in image widths."),
        option("--robe-share", type=SHARE, default=1.0, help="The share of arms and legs that get a robe."),
        flag("--wear", help="Add creases, cracks, flaking, water marks and soot."),
        flag("--cyclegan", help="Age the colours with the CycleGAN."),
        flag("--robe", help="Lay cloth over the arms and legs of the central figure."),
    ):
        command = decorate(command)
    return command


def make_recipe(options: dict[str, Any], classic: bool = False) -> "Recipe":
    """Takes the values of `effect_options` out of `options`."""
    from thangka_data.augment.recipe import Recipe
    from thangka_data.augment.robe import RobeSettings

    robe, share, reach, folder, cyclegan, generator, wear = map(
        options.pop, ("robe", "robe_share", "robe_r", "textures", "cyclegan", "generator", "wear")
    )
    if reach[0] > reach[1]:
        raise click.UsageError("--robe-r takes the lower value first")
    if (folder and not robe) or (generator and not cyclegan):
        raise click.UsageError("--textures goes with --robe, and --generator with --cyclegan")
    damage = None
    if cyclegan:
        from gan.apply import Damage

        damage = Damage(generator) if generator else Damage()
    return Recipe(RobeSettings(share, reach, folder) if robe else None, damage, wear, classic)


@main.command()
@dataset_argument
@effect_options
@flag("--classic", help="Grayscale, colour jitter, crop, Mosaic, CutMix, flip, blur and rotation.")
@option("--copies", type=click.IntRange(0, 1000), default=1, help="Of each training image. 0 removes them all.")
@seed_option
@option("--workers", type=COUNT, metavar="N", help="Processes.  [default: one a core]")
@option("--preview", type=NEW_FILE, help="Draw a before-and-after sheet to this file, and change nothing.")
def augment(
    dataset: Path, classic: bool, copies: int, seed: int, workers: int | None, preview: Path | None, **effects: Any
) -> None:
    """Make augmented copies of the training images. They replace the previous copies."""
    from thangka_data.augment.copies import augment_dataset, draw_preview

    recipe = make_recipe(effects, classic)
    if copies and not recipe.names():
        raise click.UsageError("choose at least one of --robe, --cyclegan, --wear and --classic")
    if preview:
        report = draw_preview(dataset, recipe, seed, preview)
    else:
        report = augment_dataset(dataset, recipe, copies, seed, workers)
    finish(report.findings, *report.lines)


@main.command()
@dataset_argument
@option("--out", type=NEW_FOLDER, help="The run folder.  [default: a new one in runs/]")
@option(
    "--model",
    type=click.Choice(["mythpose", "yolo11", "hrnet-msfa"]),
    default="mythpose",
    help="yolo11 has no ASSB, fusion or KAL. hrnet-msfa trains a refiner, on crops.",
)
@option(
    "--without",
    type=click.Choice(["classic", "assb", "fusion", "kal", "msfa", "attention", "scales", "distance", "angle"]),
    metavar="PART",
    multiple=True,
    help="Switch off classic (augmentation); MythPose's assb, fusion or kal; msfa, or its attention or scales; "
    "or the structural loss's distance or angle.",
)
@flag("--structural", help="Add the loss on bone lengths and angles. hrnet-msfa has it already.")
@option("--width", type=click.Choice([16, 18, 32, 48]), help="Of HRNet.  [default: 16 on CPU, else 32]")
@option("--optimiser", type=click.Choice(["muon", "adam"]), help="[default: adam for hrnet-msfa or paper, else muon]")
@option("--backbone", metavar="NAME", help="A timm model. Its pretrained weights are downloaded.")
@option("--init", metavar="starter|none|FILE", help="First weights.  [default: starter, unless you choose a model]")
@option("--preset", type=click.Choice(["default", "paper"]), default="default", help="paper: as published.")
@imgsz_option
@option("--batch", type=click.IntRange(2), metavar="N", help="Images or crops a step.  [default: by the device]")
@option("--epochs", type=COUNT, metavar="N", help="Stop after this many.  [default: by the dataset's size]")
@option("--minutes", type=POSITIVE, metavar="N", help="Stop after this long. The schedule is fitted to it.")
@option("--patience", type=COUNT, metavar="N", help="Stop after this many validations without a better score.")
@effect_options
@flag("--resume", help="Continue the run in --out, or the newest, with its settings.")
@seed_option
@device_option
def train(dataset: Path, out: Path | None, resume: bool, device: str | None, **options: Any) -> None:
    """Train a model. Size, batch and length suit the device unless you give them."""
    from mythpose.devices import choose_device
    from mythpose.training.choices import Conflict, choose_training
    from mythpose.training.train import train as run_training

    recipe, chosen = make_recipe(options), choose_device(device)
    try:
        settings, start = choose_training(chosen.type, **options)
    except Conflict as cause:
        raise click.UsageError(str(cause)) from None
    finish(run_training(dataset, out, settings, recipe, chosen, start, resume, click.echo))


@main.command()
@click.argument("images", type=EXISTING)
@option("--out", type=NEW_FOLDER, required=True, help="The folder to write into. Edited files in it are kept.")
@weights_option
@refine_option
@conf_option
@option(
    "--format",
    "formats",
    type=click.Choice(["labelme", "coco", "pictures", "gradcam"]),
    multiple=True,
    default=["labelme"],
    help="What to write. Repeat it for several.",
)
@imgsz_option
@device_option
def predict(images: Path, out: Path, weights: str | None, refine: str | None, **options: Any) -> None:
    """Find the limbs in an image, or in every image in a folder."""
    from mythpose.engines import refiner_named, weights_named
    from mythpose.predict_files import PredictSettings, predict_files

    first = weights_named(weights)
    report = predict_files(images, out, PredictSettings(first, refiner_named(refine, first), **options))
    finish(report.findings, *report.lines)


@main.command()
@weights_option
@option("--out", type=NEW_FILE, help="The ONNX file.  [default: beside the checkpoint]")
@imgsz_option
def export(weights: str | None, out: Path | None, imgsz: int | None) -> None:
    """Write a model as ONNX, and check it against torch."""
    from mythpose.engines import STARTER, weights_named
    from mythpose.export import export_onnx

    source = weights_named(weights)
    out = out or (Path(source.name) if source.parent == STARTER.parent else source).with_suffix(".onnx")
    click.echo(f"Wrote {out}. It differs from torch by at most {export_onnx(source, out, imgsz):.0e}.")


@main.command("eval")
@dataset_argument
@weights_option
@refine_option
@option("--predictions", type=FOLDER, help="Score these Labelme files, in place of a model.")
@option("--split", type=click.Choice(["train", "val", "test"]), default="val")
@conf_option
@imgsz_option
@option("--out", type=NEW_FOLDER, help="Write plots and a sheet of the worst images here.")
@json_option
@device_option
def evaluate(
    dataset: Path, predictions: Path | None, split: str, conf: float, out: Path | None, as_json: bool, **model: Any
) -> None:
    """Score a model, or a folder of predictions, on one split."""
    from mythpose.engines import refiner_named, spoken_names, weights_named
    from mythpose.predictor import load_model
    from mythpose.scoring import evaluate as scoring

    if predictions and (model["weights"] or model["refine"]):
        raise click.UsageError("give a model or --predictions, not both")
    if not predictions:
        first = weights_named(model["weights"])
        click.echo(f"Scoring {spoken_names(first, refiner_named(model['refine'], first))}.", err=True)
    scores = scoring.evaluate(dataset, split, predictions or load_model(**model), conf, out)
    click.echo(json.dumps(scores, indent=1) if as_json else scoring.tabulate(scores))


@main.command()
@dataset_argument
@json_option
@option("--html", type=NEW_FILE, help="Also write a page with charts and a gallery. It works offline.")
def stats(dataset: Path, as_json: bool, html: Path | None) -> None:
    """Count images, figures, limbs and joints, by split."""
    from thangka_data.dataset.folder import load_dataset
    from thangka_data.stats.counts import count, tabulate

    schema, splits = load_dataset(dataset)
    counts = count(schema, splits)
    click.echo(json.dumps(counts, indent=1) if as_json else tabulate(counts))
    if html:
        from thangka_data.stats.page import write_page

        finish(write_page(dataset, schema, splits, counts, html), *([] if as_json else [f"Wrote {html}."]))


@main.command()
@click.argument("folder", type=FOLDER)
@schema_option
def annotate(folder: Path, schema: Path | None) -> None:
    """Open a folder of images, or of predictions, in Labelme, set up with our labels."""
    from thangka_data.annotate import start_labelme
    from thangka_data.schema import load_schema

    if status := start_labelme(folder, load_schema(schema)):
        raise ThangkaError(f"Labelme ended with status {status}; its own messages are above")


@main.command()
@option("--out", type=NEW_FOLDER, required=True, help="The folder for the images and their Labelme files.")
@option("--count", type=click.IntRange(1, 1_000_000), default=100, metavar="N", help="How many.")
@option("--size", type=click.IntRange(128, 4096), default=640, metavar="N", help="Their height in pixels.")
@seed_option
def synth(out: Path, count: int, size: int, seed: int) -> None:
    """Paint Thangka-like figures, with exact labels."""
    from thangka_data.synth.painting import write_paintings

    write_paintings(out, count, seed, size)
    click.echo(f"{out}: painted {count:,}.")


@main.command()
@click.pass_context
def demo(context: click.Context) -> None:
    """Run the whole pipeline on paintings drawn here, in a new folder. It takes under two minutes."""
    from contextlib import chdir

    from thangka_data.files import new_folder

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


folder_option = option("--textures", "folder", type=FOLDER, help="Your own folder.  [default: the built-in library]")


@textures.command("list")
@folder_option
def textures_list(folder: Path | None) -> None:
    """Print their names."""
    from thangka_data.augment.wardrobe import list_textures

    names, findings = list_textures(folder)
    finish(findings, *names)


@textures.command("preview")
@click.argument("sheet", type=NEW_FILE)
@folder_option
def textures_preview(sheet: Path, folder: Path | None) -> None:
    """Draw them on one SHEET (.png or .jpg), in the order of the list."""
    from thangka_data.augment.wardrobe import list_textures, texture_sheet
    from thangka_data.drawing import save_preview

    names, findings = list_textures(folder)
    save_preview(sheet, texture_sheet(folder, names))
    finish(findings, f"Wrote {sheet}.")


@textures.command("cut")
@click.argument("source", type=EXISTING)
@option("--out", type=NEW_FOLDER, required=True, help="The folder to add textures to.")
@encoding_option
def textures_cut(source: Path, out: Path, encoding: str) -> None:
    """Cut a texture from each region labelled `robe` in your Labelme files."""
    from thangka_data.augment.cut_robes import cut_textures
    from thangka_data.schema import default_schema
    from thangka_data.sources.painting import ReadSettings

    report = cut_textures(source, out, ReadSettings(default_schema(), encoding))
    finish(report.findings, *report.lines)


@main.group()
def gan() -> None:
    """Train or apply the damage simulator."""


@gan.command("train")
@click.argument("clean", type=FOLDER)
@click.argument("damaged", type=FOLDER)
@option("--out", type=NEW_FOLDER, help="The run folder.  [default: a new one in runs/]")
@option("--preset", type=click.Choice(["compact", "paper"]), default="compact", help="paper is the 9-block ResNet.")
@option("--steps", type=COUNT, metavar="N", help="Stop after this many.  [default: the preset's]")
@option("--minutes", type=POSITIVE, metavar="N", help="Stop after this long.")
@option("--holdout", type=SHARE, default=0.0, help="The share of damaged paintings to keep out, for measuring.")
@flag("--resume", help="Continue the run in --out, or the newest.")
@seed_option
@device_option
def gan_train(clean: Path, damaged: Path, out: Path | None, resume: bool, device: str | None, **settings: Any) -> None:
    """Learn what age does, from a folder of clean paintings and an unrelated one of damaged paintings."""
    from gan.train import GanSettings, train_gan
    from mythpose.devices import choose_device, has_fast_bfloat16

    chosen = choose_device(device)
    finish(
        train_gan(clean, damaged, out, GanSettings(**settings), chosen, has_fast_bfloat16(chosen), resume, click.echo)
    )


@gan.command("apply")
@click.argument("images", type=EXISTING)
@option("--out", type=NEW_FOLDER, required=True, help="Where the aged JPEGs go.")
@option("--generator", type=FILE, help="A generator from `gan train`.  [default: the bundled one]")
@flag("--overwrite", help="Replace files of the same name in --out.")
@seed_option
@device_option
def gan_apply(images: Path, out: Path, generator: Path | None, overwrite: bool, seed: int, device: str | None) -> None:
    """Age an image, or every image in a folder."""
    from gan.apply import Damage, age_folder
    from gan.presets import BUNDLED
    from mythpose.devices import choose_device

    damage = Damage(generator or BUNDLED, str(choose_device(device)))
    written, findings = age_folder(images, out, damage, seed, overwrite)
    finish(findings, f"Wrote {written} aged images to {out}.")


if __name__ == "__main__":
    main()
