"""When a long training run ends: after its steps, after its time, or on Ctrl-C."""

import signal
import threading
import time
from types import FrameType
from typing import Any, Self


class Budget:
    """While entered, the first Ctrl-C only sets `interrupted`, so that the loop can save; a second one aborts."""

    def __init__(self, steps: int | None, minutes: float | None, seconds_spent: float = 0.0) -> None:
        self.steps = steps
        self.minutes = minutes
        self.interrupted = False
        self._start = time.monotonic() - seconds_spent
        self._previous_handler: Any = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def share_used(self, step: int) -> float:
        """From 0 to 1, by whichever limit is nearer. Learning-rate schedules follow it."""
        by_steps = step / self.steps if self.steps else 0.0
        by_time = self.seconds / (60 * self.minutes) if self.minutes else 0.0
        return min(1.0, max(by_steps, by_time))

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._previous_handler = signal.signal(signal.SIGINT, self._interrupt)
        return self

    def __exit__(self, *_: object) -> None:
        if self._previous_handler is not None:
            signal.signal(signal.SIGINT, self._previous_handler)

    def _interrupt(self, _number: int, _frame: FrameType | None) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
