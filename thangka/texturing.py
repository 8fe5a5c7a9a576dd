"""`textures list`, `preview` and `cut`."""

from dataclasses import dataclass
from pathlib import Path

from thangka.arguments import command, existing, optional_path, text_encoding
from thangka_data.augment.robe import cutting
from thangka_data.augment.robe import textures as library
from thangka_data.core.schema import load_schema
from thangka_data.errors import Finding
from thangka_data.imaging.drawing import save_preview
from thangka_data.sources.painting import ReadSettings
from thangka_data.utils.files import StrPath
from thangka_data.utils.report import counted


@dataclass(frozen=True)
class TextureList:
    names: list[str]
    findings: list[Finding]  # files that cannot be used

    def __str__(self) -> str:
        return "\n".join(self.names)


@dataclass(frozen=True)
class TextureSheet(TextureList):
    path: Path

    def __str__(self) -> str:
        return f"Wrote {self.path}."


@dataclass(frozen=True)
class CutTextures:
    out: Path
    files: list[Path]
    findings: list[Finding]

    def __str__(self) -> str:
        return f"{self.out}: cut {counted(len(self.files), 'texture')}. Use them with `augment --robe --textures`."


@command
def list_textures(*, textures: StrPath | None = None) -> TextureList:
    """The names of the built-in textures, or of those in the folder `textures`."""
    names, findings = library.list_textures(existing(textures) if textures else None)
    return TextureList(names, findings)


@command
def preview_textures(sheet: StrPath, *, textures: StrPath | None = None) -> TextureSheet:
    """Draw the textures on one `sheet` (.png or .jpg), in the order of the list."""
    folder = existing(textures) if textures else None
    names, findings = library.list_textures(folder)
    save_preview(Path(sheet), library.texture_sheet(folder, names))
    return TextureSheet(names, findings, Path(sheet))


@command
def cut_textures(
    source: StrPath, *, out: StrPath, schema: StrPath | None = None, encoding: str = "utf-8"
) -> CutTextures:
    """Cut a texture from each region labelled `robe` in the Labelme files of `source`.

    If it has none, cut one from each painting that shows even cloth between two hidden joints.
    """
    settings = ReadSettings(load_schema(optional_path(schema)), text_encoding(encoding))
    return CutTextures(Path(out), *cutting.cut_textures(existing(source), Path(out), settings))
