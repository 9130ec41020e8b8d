name: Delayed inhibition
description: >
  A population that inhibits itself after a delay starts to oscillate when the delay is long enough.
  Rest loses its stability at d = tau * acos(-1/gain) / sqrt(gain^2 - 1), which is 1.2092 here.

parameters:
  tau: 1
  gain: 2
  d: 1.5   # the delay

layers:
  F:
    equations: tau * dx/dt = -x - gain * tanh(delay(x, d))
    initial: {x: 0.1}

protocol:
  duration: 60

analyses:
  - {kind: continuation, parameter: d, between: [0, 3]}

figures:
  - overview
  - {kind: bifurcation_diagram, parameter: d, between: [0, 3]}
