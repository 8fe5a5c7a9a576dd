"""Looking at images once or twice. The first look finds the figures, and the second gives each its own pixels."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mythpose.inference.candidates import Candidates
from mythpose.inference.canvas import on_canvas
from mythpose.inference.decoding import LEAST_SCORE, VOTING_MARGIN, candidates_of
from mythpose.inference.engines import Engine, batch_size
from mythpose.inference.grouping import assemble
from mythpose.inference.merging import merged
from mythpose.inference.views import View, closeups, tiles, whole_view
from thangka_data.core.schema import Schema
from thangka_data.imaging.images import Decoded

SECOND_LOOK_DETAIL = 5  # an image is decoded at this many times `imgsz`, or more


@dataclass(frozen=True)
class Looking:
    engine: Engine
    schema: Schema
    imgsz: int
    least_score: float = LEAST_SCORE

    def at(self, images: Sequence[Decoded], fitted: Sequence[np.ndarray], looks: int) -> list[Candidates]:
        """`fitted` has each image at `imgsz`. The views of all the images share the network's batches."""
        views = [[whole_view(image.full_wh, self.imgsz, self.engine.square)] for image in images]
        first = self._run([(own[0], partial(_whole_canvas, pixels, own[0])) for own, pixels in zip(views, fitted)])
        found = [[candidates] for candidates in first]
        results = list(first)
        limbs, changed = {}, set(range(len(images)))
        for choose in (tiles, closeups) if looks > 1 else ():
            for row in changed:
                limbs[row] = assemble(results[row], images[row].full_wh, self.schema)
            more = [
                (row, view) for row in range(len(images)) for view in choose(limbs[row], self.imgsz, self.engine.square)
            ]
            seen = self._run([(view, partial(view.draw, images[row])) for row, view in more])
            for (row, view), candidates in zip(more, seen):
                views[row].append(view)
                found[row].append(candidates)
            changed = {row for row, _ in more}
            for row in changed:
                results[row] = merged(views[row], found[row], images[row].full_wh, self.schema)
        return results

    def _run(self, jobs: Sequence[tuple[View, Callable[[], np.ndarray]]]) -> list[Candidates]:
        """In the images' own pixels. Each view comes with what draws it, which is called only when its batch is due."""
        alike = defaultdict(list)
        for row, (view, _) in enumerate(jobs):
            alike[view.canvas_wh].append(row)
        found, most = {}, batch_size(self.engine)
        for batch in (rows[start : start + most] for rows in alike.values() for start in range(0, len(rows), most)):
            outputs = self.engine(np.stack([jobs[row][1]() for row in batch]), self.least_score / VOTING_MARGIN)
            for row, *own in zip(batch, *outputs):
                candidates = candidates_of(own, self.schema, self.least_score)
                found[row] = jobs[row][0].in_image(candidates, self.schema)
        return [found[row] for row in range(len(jobs))]


def _whole_canvas(fitted: np.ndarray, view: View) -> np.ndarray:
    return on_canvas([fitted], view.canvas_wh)[0][0]
