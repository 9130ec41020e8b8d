name: Recurrent competitive field
description: >
  Four fields start alike, and the signal function decides whether each stores, levels, chooses or sharpens.
  After Grossberg, Studies in Applied Mathematics 52:213 (1973).

parameters:
  n: 7
  start: [0.1, 0.2, 0.55, 0.7, 0.6, 0.25, 0.15]
  A: 1        # decay
  B: 3        # the greatest activity
  C: 1        # slope of the linear signal, and of the sigmoid's linear part
  D: 1        # where the slower-than-linear signal is at half its height
  theta: 0.4  # where the sigmoid turns linear; shares of the total below theta / (B - A/C) are quenched

# Each is dx/dt = -A*x + (B - x)*signal - x*(sum(signal) - signal).
layers:
  linear:
    size: n
    use: competitive_field
    with: {signal: C*x}
    initial: {x: start}
  slower_than_linear:
    size: n
    use: competitive_field
    with: {signal: x / (D + x)}
    initial: {x: start}
  faster_than_linear:
    size: n
    use: competitive_field
    with: {signal: x^2}
    initial: {x: start}
  sigmoid:
    size: n
    use: competitive_field
    with: {signal: "C*x*min(x/theta, 1)"}
    initial: {x: start}

protocol: {duration: 20}

figures:
  - {kind: stored_patterns}
