"""Letting worker processes call a function of their parent, which alone holds the GPU."""

import math
import multiprocessing
import os
import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

_ALIGNMENT = 64  # bytes


class _Channel:
    """One end of a pipe. The arrays of a message go through shared memory, as far as they fit."""

    def __init__(self, connection: Any, memory: Any) -> None:
        self.connection, self._memory = connection, memory

    def send(self, message: Any) -> None:
        memory = np.frombuffer(self._memory, np.uint8)
        places: list[slice] = []

        def stays_in_the_pickle(buffer: pickle.PickleBuffer) -> bool:
            data = np.frombuffer(buffer.raw(), np.uint8)
            start = _ALIGNMENT * math.ceil(places[-1].stop / _ALIGNMENT) if places else 0
            if start + len(data) > len(memory):
                return True
            places.append(slice(start, start + len(data)))
            memory[places[-1]] = data
            return False

        self.connection.send((pickle.dumps(message, 5, buffer_callback=stays_in_the_pickle), places))

    def receive(self, copy: bool) -> Any:
        """Without `copy`, the message's arrays hold only until the next one is sent."""
        pickled, places = self.connection.recv()
        memory = np.frombuffer(self._memory, np.uint8)
        parts: list[Any] = [memory[place] for place in places]
        return pickle.loads(pickled, buffers=[part.copy() for part in parts] if copy else parts)


class Served:
    """A stand-in for the function. Give it to workers as they start; each takes a channel of its own."""

    def __init__(self, function: Callable[..., Any], channels: list[_Channel]) -> None:
        self._function, self._channels, self._parent = function, channels, os.getpid()
        self._taken = multiprocessing.Value("i", 0)
        self._own: _Channel | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_function": None}

    def __call__(self, *arguments: Any) -> Any:
        if os.getpid() == self._parent:
            return self._function(*arguments)
        if self._own is None:
            with self._taken.get_lock():
                self._own = self._channels[self._taken.value]
                self._taken.value += 1
        self._own.send(arguments)
        result = self._own.receive(copy=True)
        if isinstance(result, Exception):
            raise result
        return result


def _answer(function: Callable[..., Any], channel: _Channel) -> None:
    with channel.connection, suppress(EOFError, OSError):  # the worker has gone
        while True:
            arguments = channel.receive(copy=False)
            try:
                result = function(*arguments)
            except Exception as cause:
                result = cause
            channel.send(result)


@contextmanager
def serving(function: Callable[..., Any], workers: int, message_bytes: int) -> Iterator[Served]:
    """`function` is called from a thread for each worker. It must return no view of its arguments."""
    theirs = []
    for _ in range(workers):
        ours, far_end = multiprocessing.Pipe()
        memory = multiprocessing.RawArray("B", message_bytes)
        threading.Thread(target=_answer, args=(function, _Channel(ours, memory)), daemon=True).start()
        theirs.append(_Channel(far_end, memory))
    try:
        yield Served(function, theirs)
    finally:
        for channel in theirs:
            channel.connection.close()
