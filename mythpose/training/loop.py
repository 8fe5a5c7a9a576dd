"""The steps of a run, and when it validates, saves and stops."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from itertools import count

import torch

from mythpose.data.batches import Batches
from mythpose.data.crops import Crops
from mythpose.data.loader import stream_batches
from mythpose.data.plans import Plans
from mythpose.training.distributed import World
from mythpose.training.learner import Learner
from mythpose.training.run_log import RunLog, format_scores
from thangka_data.augment.recipe import Recipe
from thangka_data.dataset.folder import Sample
from thangka_data.errors import ThangkaError
from thangka_data.utils.parallel import core_count
from thangka_data.utils.report import counted
from thangka_data.utils.stopping import Budget, format_duration
from thangka_torch.devices import memory_guard

_VALIDATIONS, _LEAST_STEPS_BETWEEN = 10, 40
_TRAINED_A_VALIDATED = 100  # on a GPU, which trains on an image faster than the CPU scores one
_CLOSEUPS_A_VALIDATED = 30  # on a CPU, where two looks at a painting cost several close-ups of training
_SECONDS_BETWEEN_SAVES, _SECONDS_BETWEEN_PICTURES = 120, 300
_UNTIMED_STEPS, _TIMED_STEPS = 10, 10  # the first ones compile kernels and fill the cache
_GPU_VALIDATION_COST = 20  # of an image, in training images
_CLOSING_SECONDS = 3  # for the last checkpoints and the pictures
_MOST_WORKERS, _MOST_PLANNERS = 16, 8
Log = Callable[[str], None]


class Loop:
    """It goes on from the last row of the run's log. Only the first process writes."""

    def __init__(
        self,
        learner: Learner,
        run_log: RunLog,
        samples: list[Sample],
        recipe: Recipe,
        world: World,
        log: Log,
        runs_at_once: int = 1,
    ) -> None:
        self.learner, self.run_log, self.world, self.log = learner, run_log, world, log
        self.settings = settings = run_log.settings
        self.cores = max(1, core_count() // (world.size * runs_at_once))
        on_cpu = world.device.type == "cpu"
        kind: type[Batches] = Batches if on_cpu else Plans
        if settings.on_crops:
            kind = Crops
        draws_pixels = settings.on_crops or recipe.robe or recipe.wear or recipe.transforms
        self.workers = 0 if on_cpu else min(_MOST_WORKERS if draws_pixels else _MOST_PLANNERS, max(1, self.cores - 1))
        schema = learner.model.schema
        self.batches = kind(
            samples,
            schema,
            recipe,
            settings.imgsz,
            settings.batch,
            settings.seed,
            self.workers,
            closeups=settings.on_closeups,
            square=settings.literal,
        )
        images_a_step = self.batches.images_a_batch * world.size
        self.steps_an_epoch = len(samples) / images_a_step
        steps = math.ceil(settings.epochs * self.steps_an_epoch) if settings.epochs else None
        latest = run_log.history[-1] if run_log.history else {"step": 0, "seconds": 0.0}
        self.step = int(latest["step"])
        self.budget = Budget(steps, settings.minutes, latest["seconds"])
        self.share = world.all_max(self.budget.share_used(self.step))[0]
        self._steps_between = _LEAST_STEPS_BETWEEN
        if not on_cpu or settings.on_closeups:
            trained = _CLOSEUPS_A_VALIDATED if on_cpu else _TRAINED_A_VALIDATED
            (validated,) = world.all_max(len(run_log.validation))  # only the first process has them
            self._steps_between = max(self._steps_between, int(trained * validated / images_a_step))
        self._validated = self.share, self.step
        self._saved_at = self._drawn_at = latest["seconds"]

    def run(self) -> None:
        self._announce()
        numbers = count(self.step * self.world.size + self.world.rank, self.world.size)
        keys = ((number, self.settings.scale_at(self.share)) for number in numbers)
        stream = stream_batches(self.batches, keys, self.world.device, self.workers, self.cores)
        losses = []
        finished = self.share >= 1
        batches = enumerate(stream, 1)
        with self.budget as budget, closing(stream), memory_guard("give a smaller --batch or --imgsz"):
            while not finished:
                taken, (pixels, targets) = next(batches)
                losses.append(self.learner.update(pixels, targets, self.step, self.share))
                self.step += 1
                self._estimate(taken)
                self.share, stop, seconds = self.world.all_max(
                    budget.share_used(self.step), budget.interrupted, budget.seconds
                )
                finished = bool(stop) or self.share >= 1
                if finished or self._validation_is_due() or seconds - self._saved_at > _SECONDS_BETWEEN_SAVES:
                    self._save(torch.stack(losses).mean(0).tolist(), seconds)
                    losses.clear()
                    finished = self._is_out_of_patience() or finished
                    if self.world.rank == 0 and (finished or seconds - self._drawn_at > _SECONDS_BETWEEN_PICTURES):
                        self.run_log.draw(self.learner, self.batches.samples)
                        self._drawn_at = seconds

    def _announce(self) -> None:
        settings, others = self.settings, self.world.size - 1
        length = [counted(settings.epochs, "epoch")] if settings.epochs else []
        length += [format_duration(60 * settings.minutes)] if settings.minutes else []
        devices = f"{self.world.device} and {others} more" if others else str(self.world.device)
        images = counted(len(self.batches.samples), "image")
        if settings.on_crops:
            images += ", limb by limb,"
        width, height = self.batches.canvas_wh
        self.log(
            f"Training on {devices}: {images} at {width}×{height} px, "
            f"batch {settings.batch}, {' or '.join(length)}. Ctrl-C saves and stops."
        )

    def _estimate(self, taken: int) -> None:
        timed = _TIMED_STEPS + 2 * self.workers  # each worker starts two batches ahead
        if taken == _UNTIMED_STEPS:
            self._timed_from = self._device_clock()
        elif taken == _UNTIMED_STEPS + timed and self.budget.steps:
            pace = (self._device_clock() - self._timed_from) / timed
            speed = self.batches.images_a_batch * self.world.size / pace
            left = format_duration(self._seconds_left(self.budget.steps - self.step, pace))
            self.log(f"At {speed:,.0f} images a second, it will take about {left} more.")

    def _seconds_left(self, steps: int, pace: float) -> float:
        a_validation = self.run_log.validation_seconds
        if not a_validation:  # random first weights are not scored
            cost = 1 if self.world.device.type == "cpu" else _GPU_VALIDATION_COST
            a_validation = cost * len(self.run_log.validation) * pace / self.batches.images_a_batch
        validations = min(_VALIDATIONS, math.ceil(steps / self._steps_between))
        by_steps = pace * self.settings.mean_cost(self.share) * steps + validations * a_validation
        by_time = 60 * (self.settings.minutes or math.inf) - self.budget.seconds
        comparison = 2 * a_validation  # with the default model, which may be larger
        return max(0, min(by_steps, by_time)) + comparison + _CLOSING_SECONDS

    def _device_clock(self) -> float:
        """Python runs ahead of a GPU."""
        torch.get_device_module(self.world.device).synchronize()
        return time.monotonic()

    def _validation_is_due(self) -> bool:
        share, step = self._validated
        return self.share >= 1 or (self.share - share >= 1 / _VALIDATIONS and self.step - step >= self._steps_between)

    def _save(self, losses: list[float], seconds: float) -> None:
        if self.world.all_max(not math.isfinite(sum(losses)))[0]:
            raise ThangkaError(f"the loss is no longer finite by step {self.step}; try another --seed or --batch")
        self._saved_at = seconds
        if validate := self._validation_is_due():
            self._validated = self.share, self.step
        if self.world.rank == 0:
            row = {"step": self.step, "epoch": self.step / self.steps_an_epoch, "seconds": seconds}
            row |= {f"{name}_loss": loss for name, loss in zip(self.learner.loss.names, losses)}
            self.run_log.add(self.learner, row, validate)
            scores = format_scores(self.run_log.history[-1])
            self.log(f"{self.share:4.0%}  {format_duration(seconds)}: loss {sum(losses):.2f}{scores}")

    def _is_out_of_patience(self) -> bool:
        (out,) = self.world.all_max(self.run_log.validations_since_best() >= (self.settings.patience or math.inf))
        if out:
            self.log(f"Stopping early: no better score in {counted(self.settings.patience or 0, 'validation')}.")
        return bool(out)
