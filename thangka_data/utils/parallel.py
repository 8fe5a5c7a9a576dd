"""Running one function over many items, on every core, with a progress bar on a terminal."""

import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing import connection, get_context, parent_process
from typing import Any, TypeVar

import cv2
from threadpoolctl import threadpool_limits

from thangka_data.errors import ThangkaError

Item = TypeVar("Item")
Result = TypeVar("Result")
_WINDOWS_WORKER_LIMIT = 61
_PIXELS_A_CHUNK, _PIXELS_AT_ONCE = 30_000_000, 500_000_000
_function: Callable[[Any], Any]


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_count(jobs: int, sizes_wh: Iterable[tuple[int, int]], wanted: int | None = None) -> int:
    """By default one a core, and fewer where each may hold a large scan."""
    largest = max((width * height for width, height in sizes_wh), default=1)
    affordable = max(1, _PIXELS_AT_ONCE // largest)
    return min(wanted or min(core_count(), affordable), jobs, _WINDOWS_WORKER_LIMIT)


def progress(items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, total, console=Console(stderr=True), transient=True)


@contextmanager
def without_opencv_threads() -> Iterator[None]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(0)
    try:
        yield
    finally:
        cv2.setNumThreads(threads if threads > 1 else 0)  # it reports 1 for none


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides how to stop
    warnings.filterwarnings("ignore", category=UserWarning, module="PIL")
    cv2.setNumThreads(0)
    threadpool_limits(1)  # NumPy's BLAS would start a spinning thread a core in every worker
    os.environ["OMP_NUM_THREADS"] = "1"  # each worker has one core, whether torch is imported later or was inherited
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A worker that outlived a killed parent would wait for ever and hold the dataset's lock."""
    if parent := parent_process():
        connection.wait([parent.sentinel])
        os._exit(1)


def _run_chunk(items: Sequence[Any]) -> list[Any]:
    return [_function(item) for item in items]


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str,
    *,
    workers: int | None = None,
    chunk: int = 4,
    sizes_wh: Iterable[tuple[int, int]] = (),
    spawn: bool = False,
) -> Iterator[Result]:
    """`map` in worker processes, in order. Few chunks are in flight, so memory does not grow with `items`.

    `sizes_wh` are those of the images that it decodes. Large scans go out singly, and to fewer workers.
    `spawn` is for work on a GPU, which a forked process cannot use.
    """
    sizes = list(sizes_wh)
    pixels = [width * height for width, height in sizes] or [1]
    chunk = max(1, min(chunk, _PIXELS_A_CHUNK * len(pixels) // sum(pixels)))
    chunks = [items[start : start + chunk] for start in range(0, len(items), chunk)]
    workers = worker_count(len(chunks), sizes, workers)
    if workers <= 1:
        yield from progress(map(function, items), description, len(items))
        return
    with without_opencv_threads():  # a forked child must not inherit a live thread pool
        context = get_context("spawn") if spawn else None
        pool = ProcessPoolExecutor(workers, context, initializer=_start_worker, initargs=(function,))
        try:
            ahead = 4 * workers
            started = deque(pool.submit(_run_chunk, part) for part in chunks[:ahead])  # forks before the bar's thread
            yield from progress(_in_order(pool, started, chunks[ahead:]), description, len(items))
        except BrokenProcessPool:
            raise ThangkaError(
                "a worker process died, most likely for lack of memory; free some and run again"
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)


def _in_order(pool: ProcessPoolExecutor, pending: deque[Future[list[Any]]], waiting: list[Any]) -> Iterator[Any]:
    for part in waiting:
        yield from pending.popleft().result()
        pending.append(pool.submit(_run_chunk, part))
    while pending:
        yield from pending.popleft().result()
