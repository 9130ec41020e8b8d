"""How many of a sweep's runs go side by side, and how many into one call."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from neurodyn.engine.planning import bytes_per_run
from neurodyn.network.matrices import SMALL_MATRIX
from neurodyn.padding import power_of_two

if TYPE_CHECKING:
    from neurodyn.engine.batch import Batch

LANES = 64  # With fewer XLA vectorises badly, and more leave the fastest cache.
CALL_WORK = 5e8  # elements per call: long enough to hide Python, short enough for progress and Ctrl-C
CALL_BYTES = 2**22
BLOCK_BYTES = 2**28


class Sizes(NamedTuple):
    lanes: int
    capacity: int  # the most runs in one call
    chunk: int  # the runs in one call when the sweep is shared out evenly


def _power_of_two_within(limit: float) -> int:
    return int(2 ** math.floor(math.log2(max(limit, 1))))


def _lanes(batch: Batch, device: Any, workers: int) -> int:
    plan, network, system = batch.base, batch.base.network, batch.system
    if plan.method == "stiff":
        return 1
    cells = network.size(system.derivatives)
    own = sum(batch.setup.values.arrays[key].nbytes for key in batch.varying)
    working = bytes_per_run(plan) + 2 * own + 24 * max(cells, 1) * network.dtype.itemsize
    wanted = power_of_two(batch.grid.size / workers)
    if device.platform != "cpu":
        memory = (device.memory_stats() or {}).get("bytes_limit", 2**32)
        return min(wanted, _power_of_two_within(memory / 4 / working), 2**20)
    varied = {key.partition(":")[2] for key in batch.varying}
    shared = [key for key, link in system.connections.items() if not link.adaptive and key not in varied]
    if sum(network.operators[key].products for key in shared if key in network.varying) > max(SMALL_MATRIX, 8 * cells):
        # Many runs through one matrix read it once, which outweighs the cache.
        return min(LANES, wanted, _power_of_two_within(BLOCK_BYTES / working))
    # Large layers fill the vector registers themselves, and adaptive lanes wait for their slowest.
    small = cells <= (96 if batch.in_step else 32) and LANES * working <= BLOCK_BYTES
    return LANES if small and wanted >= LANES // 2 else 1


def choose_sizes(batch: Batch, device: Any, workers: int) -> Sizes:
    lanes, setup, step = _lanes(batch, device, workers), batch.setup, batch.solver.step
    durations = [float(setup.values.arrays[f"duration:{place}"]) for place in range(len(batch.system.stages))]
    steps = max(sum(durations) / step, 1) if step else 1000 * len(durations)
    work = 4 * (batch.base.network.work + 4) * steps * setup.trials
    traffic = batch.result_bytes + sum(setup.values.arrays[key].nbytes for key in batch.given)
    runs = min(CALL_WORK / work, CALL_BYTES / traffic, 4096) if device.platform == "cpu" else 1
    capacity = lanes * _power_of_two_within(runs / lanes)
    return Sizes(lanes, capacity, min(capacity, lanes * math.ceil(batch.grid.size / lanes / workers)))
