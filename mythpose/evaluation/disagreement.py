"""`check --weights`: which labels a model believes least. They are where a second look pays."""

from typing import Any

from mythpose.evaluation.metrics import score_image
from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.predictor import Predictor
from thangka_data.dataset.folder import require_schema
from thangka_data.imaging.images import read_reduced
from thangka_data.sources.painting import Painting, ReadSettings
from thangka_data.utils.parallel import progress


def rank_labels(paintings: list[Painting], settings: ReadSettings, predictor: Predictor) -> list[dict[str, Any]]:
    """Worst first. Disagreement runs from 0 to 100."""
    require_schema(settings.schema, predictor.schema, "the model")
    rows: list[dict[str, Any]] = []
    for painting in progress(paintings, "Predicting", len(paintings)):
        found = predictor(read_reduced(painting.image(settings.encoding), predictor.least_side), DEFAULT_CONF)
        score = score_image(painting.annotation(settings.schema), found, settings.schema)
        rows.append(
            {
                "file": painting.shown,
                "disagreement": round(100 * (1 - score.agreement()), 1),
                "limbs_not_found": len(score.marks) - score.matched,
                "limbs_not_labelled": score.spurious,
            }
        )
    return sorted(rows, key=lambda row: -row["disagreement"])
