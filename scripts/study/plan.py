"""How much of the study to run, and the data that its parts share."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from neurodyn.compilation import CORES

from .data import Digits, load_grimm, load_held_out_digits, load_mnist
from .reductions import Reductions

Item = TypeVar("Item")
Job = TypeVar("Job", bound=tuple)
Result = TypeVar("Result")
MOST_JOBS_AT_ONCE = 4  # A full mixture holds up to a gigabyte.


@dataclass(frozen=True)
class Plan:
    """The sizes of the experiments. The defaults are the full run's."""

    images: int = 5000
    seeds: range = range(3)
    word_seeds: range = range(10)
    cluster_counts: tuple[int, ...] = (10, 20, 50)
    components: tuple[int, ...] = (10, 30, 50, 100)
    projections: tuple[int, ...] = (50, 150, 400, 700)
    clustered_components: tuple[int, ...] = (30, 100)
    word_components: int = 30
    hidden_units: int = 1000
    k_means_codes: tuple[tuple[int, ...], ...] = ((16, 32, 64, 128), (2, 4, 8, 16, 32, 64, 128), (8, 16, 32))
    mixture_codes: tuple[int, ...] = (8, 16, 32)
    competition_times: tuple[float, ...] = (10, 1, 1e-2, 1e-4)
    learning_epochs: int = 100


FULL = Plan()
QUICK = Plan(
    images=600,
    seeds=range(1),
    word_seeds=range(1),
    cluster_counts=(10,),
    components=(30,),
    projections=(30,),
    clustered_components=(30,),
    hidden_units=200,
    k_means_codes=((10, 30),),
    mixture_codes=(10, 30),
    competition_times=(1, 1e-4),
    learning_epochs=20,
)


@dataclass
class Study:
    plan: Plan
    training: Digits
    validation: Digits
    test: Digits
    text: str

    @classmethod
    def load(cls, plan: Plan, folder: Path | None) -> Study:
        images, labels = load_mnist(folder)
        first, last = slice(plan.images), slice(-plan.images, None)
        training, validation = (Digits(images[part], labels[part]) for part in (first, last))
        return cls(plan, training, validation, load_held_out_digits(folder), load_grimm(folder))

    @cached_property
    def reductions(self) -> Reductions:
        return Reductions(self.training.images)


def progress(jobs: Collection[Item], label: str) -> Iterable[Item]:
    return tqdm(jobs, f"{label:<26}", bar_format="{l_bar}{bar:24}| {n_fmt}/{total_fmt} [{elapsed}]")


def side_by_side(work: Callable[..., Result], jobs: list[Job], label: str) -> dict[Job, Result]:
    """One job to a core, which is quicker than sharing each job's matrix products among the cores."""
    pool = ThreadPoolExecutor(min(CORES, MOST_JOBS_AT_ONCE))
    with threadpool_limits(max(CORES // MOST_JOBS_AT_ONCE, 1)):
        try:
            # Later jobs are larger, and should not be left to run alone at the end.
            futures = {job: pool.submit(work, *job) for job in reversed(jobs)}
            for _, future in zip(progress(jobs, label), as_completed(futures.values()), strict=True):
                future.result()
            return {job: futures[job].result() for job in jobs}
        finally:
            pool.shutdown(cancel_futures=True)
