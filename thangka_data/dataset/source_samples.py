"""Any source as labelled images, without making a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.errors import Finding
from thangka_data.imaging.images import Decoded, read_reduced
from thangka_data.sources.painting import ReadSettings, embedded_image
from thangka_data.sources.survey import survey_labels


@dataclass(frozen=True, slots=True)
class SourceSample(Sample):
    """`path` is that of its image, or of the Labelme file that embeds it."""

    file: str = ""  # where its labels are
    source_file: str = ""  # the same, from its source's name down
    split: str | None = None  # as its source states
    unreviewed: bool = False
    embedding_encoding: str | None = None  # of that Labelme file

    def _decode(self, least_side: float) -> Decoded:
        source = embedded_image(self.path, self.embedding_encoding) if self.embedding_encoding else self.path
        return read_reduced(source, least_side)


@dataclass(frozen=True)
class SourceSamples(Sequence[SourceSample]):
    """The paintings that have no errors. `findings` and `left_out` account for the rest."""

    samples: list[SourceSample]
    schema: Schema
    findings: list[Finding]
    left_out: dict[str, int]  # by reason

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> SourceSample:  # type: ignore[override]
        return self.samples[index]

    def __repr__(self) -> str:
        return f"<{len(self):,} paintings; left out: {self.left_out}>"


def read_sources(
    sources: Sequence[Path], schema: Schema, encoding: str = "utf-8", unreviewed: bool = False
) -> SourceSamples:
    """Only the images' headers are read here."""
    found = survey_labels(sources, ReadSettings(schema, encoding))
    samples = [
        SourceSample(
            Path(painting.path),
            painting.annotation(schema),
            file=painting.shown,
            source_file=painting.source_file,
            split=painting.split,
            unreviewed=painting.unreviewed,
            embedding_encoding=encoding if painting.embedded else None,
        )
        for painting in found.paintings
        if unreviewed or not painting.unreviewed
    ]
    found.left_out["unreviewed"] += len(found.paintings) - len(samples)
    return SourceSamples(samples, schema, found.findings, dict(+found.left_out))
