"""`data.yaml`. YOLO has no ignore regions, so it lists a masked copy in place of each image that has some."""

from thangka_data.core.schema import Schema
from thangka_data.dataset.change import Change
from thangka_data.dataset.manifest import Files
from thangka_data.formats import yolo
from thangka_data.formats.dataset_layout import AUGMENTED, SETTINGS, SPLITS, image_file, list_file, masked_file


def stage_yolo_lists(change: Change, files: Files, schema: Schema) -> Files:
    """For a dataset that is to have these files. Returns the ones written. A split with no masks needs no list."""
    entries, written = {}, [SETTINGS]
    for split in (*SPLITS, AUGMENTED):
        folder = image_file(split, "")
        images = sorted(path for path in files if path.startswith(folder))
        shown = [masked_file(path) if masked_file(path) in files else path for path in images]
        if shown != images:
            entries[split] = list_file(split)
            change.write(list_file(split), [yolo.dump_list(shown)])
            written.append(list_file(split))
        elif images or split != AUGMENTED:
            entries[split] = folder.rstrip("/")
    change.write(SETTINGS, [yolo.dump_settings(schema, entries)])
    return dict.fromkeys(written, ())
