"""`textures list`, `preview` and `cut`."""

from pathlib import Path

from thangka.arguments import command, existing, text_encoding
from thangka_data.augment.robe import cutting
from thangka_data.augment.robe import textures as library
from thangka_data.core.schema import default_schema
from thangka_data.imaging.drawing import save_preview
from thangka_data.sources.painting import ReadSettings
from thangka_data.utils.files import StrPath
from thangka_data.utils.report import Report


@command
def list_textures(*, textures: StrPath | None = None) -> Report:
    """The names of the built-in textures, or of those in the folder `textures`."""
    names, findings = library.list_textures(existing(textures) if textures else None)
    return Report(findings, names)


@command
def preview_textures(sheet: StrPath, *, textures: StrPath | None = None) -> Report:
    """Draw the textures on one `sheet` (.png or .jpg), in the order of the list."""
    folder = existing(textures) if textures else None
    names, findings = library.list_textures(folder)
    save_preview(Path(sheet), library.texture_sheet(folder, names))
    return Report(findings, [f"Wrote {sheet}."])


@command
def cut_textures(source: StrPath, *, out: StrPath, encoding: str = "utf-8") -> Report:
    """Cut a texture from each region labelled `robe` in the Labelme files of `source`."""
    return cutting.cut_textures(existing(source), Path(out), ReadSettings(default_schema(), text_encoding(encoding)))
