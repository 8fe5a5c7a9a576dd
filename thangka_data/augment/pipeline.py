"""`augment`: replacing a dataset's augmented copies, or previewing them."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import orjson

from thangka_data.augment.augmenter import CopyMaker
from thangka_data.augment.recipe import Recipe
from thangka_data.dataset import augmented
from thangka_data.dataset.change import Change, locked
from thangka_data.dataset.folder import load_split
from thangka_data.dataset.manifest import load_manifest
from thangka_data.dataset.painting_files import size_and_date
from thangka_data.errors import Finding, ThangkaError, refusal
from thangka_data.formats import yolo
from thangka_data.formats.dataset_layout import AUGMENTED, MANIFEST, image_file, label_file
from thangka_data.imaging.drawing import contact_sheet, draw_skeletons, save_preview
from thangka_data.imaging.images import encode_image
from thangka_data.utils.files import short_hash
from thangka_data.utils.parallel import parallel_map
from thangka_data.utils.report import Report, counted

_LOG = "finished.jsonl"  # in the staging folder: one line for each copy that is whole
_PREVIEWED = 8
_BYTES_A_PIXEL = 0.5  # generous for a JPEG of quality 92


def _name(maker: CopyMaker, index: int, copy: int) -> str:
    return f"{maker.samples[index].path.stem}_aug{copy + 1}.jpg"


def _stage(maker: CopyMaker, change: Change, job: tuple[int, int]) -> augmented.Listed | Finding:
    name = _name(maker, *job)
    try:
        (pixels, annotation), provenance = maker.make(*job)
        data = encode_image(pixels)
    except (ThangkaError, OSError) as cause:
        return refusal(cause, str(maker.samples[job[0]].path))
    change.write(image_file(AUGMENTED, name), [data])
    change.write(label_file(AUGMENTED, name), [yolo.dump(annotation)])
    return augmented.listed(name, annotation, provenance, maker.schema)


def _fingerprint(maker: CopyMaker, root: Path, copies: int) -> str:
    """Of everything that the copies depend on: only the very same job is resumed."""
    folder = maker.recipe.robe and maker.recipe.robe.folder
    files = [root / MANIFEST, *(sample.path for sample in maker.samples)]
    files += [folder / name for name in maker.recipe.textures] if isinstance(folder, Path) else []
    return short_hash(repr((maker.recipe, maker.seed, copies, [size_and_date(str(file)) for file in files])))


def _finished(log: Path) -> dict[str, augmented.Listed]:
    done = {}
    for line in log.read_bytes().splitlines() if log.exists() else ():
        with suppress(ValueError):  # a line that was cut off
            entry, limbs = orjson.loads(line)
            done[entry["file_name"]] = entry, limbs
    return done


def augment_dataset(root: Path, recipe: Recipe, copies: int, seed: int, workers: int | None = None) -> Report:
    if not (root / MANIFEST).is_file():
        raise ThangkaError(f"{root} is no dataset: it lacks {MANIFEST}; make one with `thangka convert`")
    recipe, findings = recipe.prepared()
    with locked(root):
        manifest, (schema, samples) = load_manifest(root), load_split(root, "train")
        maker = CopyMaker(samples, schema, recipe, seed)
        jobs = {_name(maker, index, copy): (index, copy) for index in range(len(samples)) for copy in range(copies)}
        change = Change(root, [AUGMENTED], _fingerprint(maker, root, copies))
        change.require_ours(augmented.files_of(list(jobs)), manifest.files)
        done = _finished(change.staging / _LOG)
        resumed, waiting = len(done), [job for name, job in jobs.items() if name not in done]
        sizes = [samples[index].annotation.size_wh for index, _ in waiting]
        change.require_space(int(_BYTES_A_PIXEL * sum(width * height for width, height in sizes)))
        stage = partial(_stage, maker, change)
        with open(change.staging / _LOG, "ab", buffering=0) as log:
            for outcome in parallel_map(stage, waiting, "Augmenting", workers=workers, chunk=6, sizes_wh=sizes):
                if isinstance(outcome, Finding):
                    findings.append(outcome)
                else:
                    log.write(b"\n" + orjson.dumps(outcome))
                    done[outcome[0]["file_name"]] = outcome
        findings = list(dict.fromkeys(findings))
        if copies and not done:
            change.abandon()
            return Report(findings, [f"{root} is left as it was: it has no training image that can be read."])
        files = augmented.stage_lists(change, [done[name] for name in jobs if name in done], schema)
        removals = {path for path in manifest.files if augmented.holds(path)}.difference(files)
        manifest.files = {path: made for path, made in manifest.files.items() if path not in removals}
        manifest.files |= {path: [] for path in files}
        change.write(MANIFEST, [manifest.dump()])
        change.commit(removals)
    effects = f" ({', '.join(recipe.names())})" * bool(done) + f"; {resumed:,} from the interrupted run" * bool(resumed)
    return Report(findings, [f"{root}: {counted(len(done), 'augmented image')}{effects}."])


def draw_preview(root: Path, recipe: Recipe, seed: int, out: Path) -> Report:
    recipe, findings = recipe.prepared()
    schema, samples = load_split(root, "train")
    maker, pictures = CopyMaker(samples, schema, recipe, seed), []
    for index in np.random.default_rng(seed).permutation(len(samples))[:_PREVIEWED].tolist():
        try:
            pair = (samples[index].read().pixels, samples[index].annotation), maker.make(index, 0)[0]
            pictures += [draw_skeletons(pixels, labels, schema) for pixels, labels in pair]
        except (ThangkaError, OSError) as cause:
            findings.append(refusal(cause, str(samples[index].path)))
    if pictures:
        save_preview(out, contact_sheet(pictures, 4))
    return Report(findings, [f"{out}: {counted(len(pictures) // 2, 'training image')}, before and after."])
