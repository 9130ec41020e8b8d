"""On a GPU: a large W1 beside plain `jax.vmap` over diffrax on the same card."""

import jax
import numpy as np

from benchmarks import w1
from benchmarks.harness import Comparison, Contender, within


def compare(device, count):
    decays = np.linspace(0.1, 1, count)
    checked = slice(None, None, max(count // 64, 1))
    error = w1.error_against(w1.scipy(decays[checked]))

    def check(x):
        return within(error(x.reshape(count, -1)[checked]))

    with jax.default_device(device):
        return Comparison(
            f"W1 with {64 * count:,} runs on {device.device_kind}",
            Contender("neurodyn, ralston4, float32", w1.ours(decays=decays, device=device), check),
            [Contender("jax.vmap over diffrax, float32", w1.vmapped_diffrax(decays), check)],
            target=2,
        )


def comparisons():
    if jax.default_backend() != "gpu":
        print("\nNo GPU: the GPU workload is not run.")
        return
    yield compare(jax.devices()[0], 4096)
