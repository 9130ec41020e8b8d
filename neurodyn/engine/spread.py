"""Hand a sweep's chunks to this machine's cores or GPUs, or to a Dask cluster."""

from __future__ import annotations

import itertools
import queue
import threading
from collections.abc import Iterable, Iterator
from typing import Any

from neurodyn.compilation import CORES, thread_pool
from neurodyn.engine.batch import Batch
from neurodyn.engine.job import find_devices
from neurodyn.engine.outcome import Chunk


def local_streams(device: Any, workers: int | None) -> list[Any]:
    """The device of each stream of chunks: one per device, or on a lone CPU device one per core."""
    devices = find_devices(device)
    if workers is None:
        workers = CORES if len(devices) == 1 and devices[0].platform == "cpu" else len(devices)
    return list(itertools.islice(itertools.cycle(devices), workers))


def run_locally(batch: Batch, chunks: Iterable[range], streams: list[Any]) -> Iterator[tuple[range, Chunk]]:
    """Results as they come. JAX lets go of the interpreter while a program runs, so threads are enough."""
    waiting: queue.SimpleQueue[range] = queue.SimpleQueue()
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    abandoned = threading.Event()
    count = len([waiting.put(runs) for runs in chunks])  # type: ignore[func-returns-value]

    def work(device: Any) -> None:
        try:
            while not abandoned.is_set():
                runs = waiting.get_nowait()
                finished.put((runs, batch.run(runs, device, len(streams))))
        except queue.Empty:
            pass
        except BaseException as error:
            finished.put(error)

    for device in streams[:count]:
        thread_pool(len(streams)).submit(work, device)
    try:
        for _ in range(count):
            if isinstance(result := finished.get(), BaseException):
                raise result
            yield result
    finally:
        abandoned.set()


def cluster_streams(client: Any) -> int:
    return max(sum(client.nthreads().values()), 1)


def _unpack(parcel: bytes) -> Batch:
    import cloudpickle

    return cloudpickle.loads(parcel)  # type: ignore[no-any-return]


def _run_on_worker(batch: Batch, first: int, stop: int, device: str | None, streams: int) -> Chunk:
    return batch.run(range(first, stop), find_devices(device)[0], streams)


def run_on_cluster(
    batch: Batch, chunks: Iterable[range], client: Any, device: str | None
) -> Iterator[tuple[range, Chunk]]:
    """Results as they come. Dask runs again whatever a lost worker held."""
    import cloudpickle
    from distributed import as_completed

    streams = cluster_streams(client)
    # A task and not scattered data, so that the scheduler can rebuild it after a loss.
    remote = client.submit(_unpack, cloudpickle.dumps(batch), pure=False)
    waiting, running, arriving = iter(chunks), {}, as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for runs in itertools.islice(waiting, count):
            future = client.submit(_run_on_worker, remote, runs.start, runs.stop, device, streams, pure=False)
            running[future] = runs
            arriving.add(future)

    try:
        submit(max(4 * streams, 256))
        for future in arriving:
            submit(1)
            yield running.pop(future), future.result()
    finally:
        client.cancel([remote, *running])
