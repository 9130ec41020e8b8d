"""Time and peak memory at ten times the runs, trials and cells. Each size has a process of its own."""

import multiprocessing
import resource
import timeit
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np

from benchmarks import w1, w2, w3
from benchmarks.harness import MODELS


def runs(count):
    import neurodyn as nd

    model, over = (
        nd.load(MODELS / "field.yaml"),
        {"A": np.linspace(0.1, 1, count // 1000), "c": np.linspace(0.2, 1, 1000)},
    )
    return lambda: nd.sweep(model, over, summaries={"total": "sum(F.x)"}, solver=w1.TUNED).summary


def trials(count):
    import neurodyn as nd

    return lambda: nd.simulate("malsburg1973", protocol={"epochs": count // 9}, solver=w2.TUNED).trials


def cells(count):
    return w3.ours(side=round((count / 2) ** 0.5))


def measure(workload, count):
    run = workload(count)
    run()
    return min(timeit.repeat(run, number=1, repeat=3)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


@dataclass
class Growth:
    """Met if ten times the job takes at most fifteen times as long, in under 2 GB."""

    noun: str
    figures: dict[int, tuple[float, float]]

    @property
    def met(self):
        (small, _), (large, gigabytes) = self.figures.values()
        return large < 15 * small and gigabytes < 2

    def __str__(self):
        lines = [
            f"  {count:>9,} {self.noun}: {seconds:.3f} s, {peak:.2f} GB"
            for count, (seconds, peak) in self.figures.items()
        ]
        return "\n".join([f"Ten times the {self.noun}", *lines, f"  target: {'met' if self.met else 'MISSED'}"])


def comparisons():
    # A fork server starts small, so that the peak is the job's own and not this process's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), max_tasks_per_child=1) as pool:
        for workload, count in ((runs, 100_000), (trials, 900), (cells, 131_072)):
            yield Growth(
                workload.__name__, {n: pool.submit(measure, workload, n).result() for n in (count, 10 * count)}
            )
