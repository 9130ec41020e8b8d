"""Time contenders side by side and judge the ratio against a target."""

import os
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

MODELS = Path(__file__).with_name("models")


@dataclass
class Contender:
    """One tool's way through a workload.

    `run` must block until its result is ready. `check` gets that result and says whether it is accurate
    enough to count, with the figure that shows it.
    """

    label: str
    run: Callable[[], Any]
    check: Callable[[Any], tuple[bool, str]]
    repeats: int | None = None  # fewer than the comparison's, for one that is slow
    limit: float | None = None  # a target in seconds
    seconds: list[float] = field(default_factory=list)
    accurate: bool = False
    evidence: str = ""

    def time_once(self) -> None:
        if self.repeats is not None and len(self.seconds) > self.repeats:
            return
        # OpenMP and BLAS threads spin for a while after their work, which would slow whoever comes next.
        time.sleep(0.25 if self.seconds and self.seconds[-1] > 0.02 else 0)
        start = time.perf_counter()
        result = self.run()
        self.seconds.append(time.perf_counter() - start)
        if len(self.seconds) == 1:
            self.accurate, self.evidence = self.check(result)

    @property
    def warm(self) -> float:
        return min(self.seconds[1:])

    def __str__(self) -> str:
        verdict = self.evidence if self.accurate else f"{self.evidence} (NOT ACCURATE ENOUGH)"
        return f"  {self.label:<44} first {self.seconds[0]:8.3f} s   warm {self.warm:10.5f} s   {verdict}"


@dataclass
class Comparison:
    """neurodyn against the fastest accurate peer. Contenders in `others` are shown but not judged."""

    title: str
    ours: Contender
    peers: list[Contender]
    target: float | None = None
    others: list[Contender] = field(default_factory=list)
    repeats: int = 5

    def __post_init__(self) -> None:
        # Taking turns spreads any drift in the machine's speed over all contenders.
        for _ in range(1 + self.repeats):
            for contender in (self.ours, *self.peers, *self.others):
                contender.time_once()

    @property
    def ratio(self) -> float | None:
        times = [peer.warm for peer in self.peers if peer.accurate]
        return min(times) / self.ours.warm if times else None

    @property
    def met(self) -> bool:
        in_time = self.ours.limit is None or self.ours.warm < self.ours.limit
        return self.ours.accurate and in_time and (self.target is None or (self.ratio or 0) >= self.target)

    def __str__(self) -> str:
        lines = [self.title, *map(str, (self.ours, *self.peers, *self.others))]
        if self.ratio is not None:
            lines.append(f"  speed-up over the fastest peer: {self.ratio:.1f}x")
        if self.target or self.ours.limit:
            goal = f"{self.target:g}x" if self.target else f"{self.ours.limit:g} s"
            lines.append(f"  target {goal}: {'met' if self.met else 'MISSED'}")
        return "\n".join(lines)


def within(error: float, limit: float = 1e-3) -> tuple[bool, str]:
    """The usual `check`: the largest absolute error against a reference."""
    return bool(error <= limit), f"error {error:.1e}"


def describe_machine() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("neurodyn", "jax", "diffrax"))
    return f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, {libraries}"
