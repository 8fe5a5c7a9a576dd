"""The steps of a run, and when it validates, saves and stops."""

import math
import signal
import time
from collections.abc import Callable, Iterator
from itertools import count

import cv2
import torch

from mythpose.data.batches import Batches, Targets
from mythpose.data.crops import Crops
from mythpose.training.distributed import Team
from mythpose.training.learner import Learner
from mythpose.training.record import Record, format_scores
from thangka_data.augment.recipe import Recipe
from thangka_data.dataset.folder import Sample
from thangka_data.errors import ThangkaError
from thangka_data.utils.parallel import core_count
from thangka_data.utils.report import counted
from thangka_data.utils.stopping import Budget, format_duration

_VALIDATIONS, _LEAST_STEPS_BETWEEN = 10, 40
_SECONDS_BETWEEN_SAVES, _SECONDS_BETWEEN_PICTURES = 120, 300
_TIMED_STEPS = (10, 20)  # earlier ones compile kernels and fill the cache
Say = Callable[[str], None]


def _start_worker(_number: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class Loop:
    """It goes on from the last row of the record. Only the first process of a team writes."""

    def __init__(
        self, learner: Learner, record: Record, samples: list[Sample], recipe: Recipe, team: Team, say: Say
    ) -> None:
        self.learner, self.record, self.team, self.say, self.settings = learner, record, team, say, record.settings
        settings, latest = self.settings, record.history[-1] if record.history else {"step": 0, "seconds": 0.0}
        self.workers = 0 if team.device.type == "cpu" else min(16, max(1, core_count() // team.size - 1))
        schema, kind = learner.model.schema, Crops if settings.on_crops else Batches
        self.batches = kind(samples, schema, recipe, settings.imgsz, settings.batch, settings.seed, self.workers)
        self.steps_an_epoch = len(samples) / (self.batches.images_a_batch * team.size)
        steps = math.ceil(settings.epochs * self.steps_an_epoch) if settings.epochs else None
        self.step, self.budget = int(latest["step"]), Budget(steps, settings.minutes, latest["seconds"])
        self.share = team.highest(self.budget.share_used(self.step))[0]
        self._validated = self.share, self.step
        self._saved_at = self._drawn_at = latest["seconds"]

    def run(self) -> None:
        self._announce()
        losses, finished, batches = [], self.share >= 1, enumerate(self._stream(), 1)
        with self.budget as budget:
            while not finished:
                taken, (pixels, targets) = next(batches)
                losses.append(self.learner.update(pixels, targets, self.step, self.share))
                self.step += 1
                self._estimate(taken)
                self.share, stop, seconds = self.team.highest(
                    budget.share_used(self.step), budget.interrupted, budget.seconds
                )
                finished = bool(stop) or self.share >= 1
                if finished or self._validation_is_due() or seconds - self._saved_at > _SECONDS_BETWEEN_SAVES:
                    self._save(torch.stack(losses).mean(0).tolist(), seconds)
                    losses, finished = [], self._is_out_of_patience() or finished
                if (
                    self.team.rank == 0
                    and not losses
                    and (finished or seconds - self._drawn_at > _SECONDS_BETWEEN_PICTURES)
                ):
                    self.record.draw(self.learner, self.batches.samples)
                    self._drawn_at = seconds
        if budget.interrupted:
            self.say("Stopped. Add --resume to continue.")

    def _stream(self) -> Iterator[tuple[torch.Tensor, Targets]]:
        cv2.setNumThreads(0)  # the images are small, and torch needs the cores
        numbers = count(self.step * self.team.size + self.team.rank, self.team.size)
        for batch in torch.utils.data.DataLoader(
            self.batches,
            batch_size=None,
            sampler=((number, self.settings.scale_at(self.share)) for number in numbers),
            num_workers=self.workers,
            pin_memory=self.team.device.type == "cuda",
            worker_init_fn=_start_worker,
        ):
            if isinstance(batch, ThangkaError):
                raise batch
            yield batch

    def _announce(self) -> None:
        settings, others = self.settings, self.team.size - 1
        length = [counted(settings.epochs, "epoch")] if settings.epochs else []
        length += [format_duration(60 * settings.minutes)] if settings.minutes else []
        self.say(
            f"Training on {self.team.device}{f' and {others} more' * bool(others)}: "
            f"{counted(len(self.batches.samples), 'image')}{', limb by limb,' * settings.on_crops} at "
            f"{'×'.join(map(str, self.batches.canvas_wh))} px, "
            f"batch {settings.batch}, {' or '.join(length)}. Ctrl-C saves and stops."
        )

    def _estimate(self, taken: int) -> None:
        if taken == _TIMED_STEPS[0]:
            self._timed_from = time.monotonic()
        elif taken == _TIMED_STEPS[1] and self.budget.steps:
            pace = (time.monotonic() - self._timed_from) / (_TIMED_STEPS[1] - _TIMED_STEPS[0])
            by_steps = pace * self.settings.mean_cost(self.share) * (self.budget.steps - self.step)
            by_time = 60 * (self.settings.minutes or math.inf) - self.budget.seconds
            self.say(f"It will take about {format_duration(max(0, min(by_steps, by_time)))}.")

    def _validation_is_due(self) -> bool:
        share, step = self._validated
        return self.share >= 1 or (self.share - share >= 1 / _VALIDATIONS and self.step - step >= _LEAST_STEPS_BETWEEN)

    def _save(self, losses: list[float], seconds: float) -> None:
        if self.team.highest(not math.isfinite(sum(losses)))[0]:
            raise ThangkaError(f"the loss is no longer finite by step {self.step}; try another --seed or --batch")
        self._saved_at = seconds
        if validate := self._validation_is_due():
            self._validated = self.share, self.step
        if self.team.rank == 0:
            row = {"step": self.step, "epoch": self.step / self.steps_an_epoch, "seconds": seconds}
            row |= {f"{name}_loss": loss for name, loss in zip(self.learner.loss.names, losses)}
            self.record.add(self.learner, row, validate)
            scores = format_scores(self.record.history[-1])
            self.say(f"{self.share:4.0%}  {format_duration(seconds)}: loss {sum(losses):.2f}{scores}")

    def _is_out_of_patience(self) -> bool:
        (out,) = self.team.highest(self.record.validations_since_best() >= (self.settings.patience or math.inf))
        if out:
            self.say(f"Stopping early: no better score in {counted(self.settings.patience or 0, 'validation')}.")
        return bool(out)
