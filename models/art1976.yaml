name: Grossberg 1976, adaptive resonance
description: >
  Two fields that cannot hold a pattern alone keep it alive together, through instars up and outstars down.
  After Grossberg, Biological Cybernetics 23:187 (1976), without its reset. The constants are ours.

parameters:
  M: 3           # features
  N: 2           # category nodes
  C: 0.5         # slope of F1's linear signal; F1 alone stores a pattern only above 1
  gain: 3.8      # strength of F2's faster-than-linear signal; F2 alone stores a choice only from 4
  feedback: 4    # strength of the template
  eta: 0.05      # learning rate
  w0: [[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]]

layers:
  F1:
    size: M
    inputs: [I]
    equations: |
      dx/dt = -x + (1 - x)*drive - x*(sum(drive) - drive)
      drive = C*x + I + feedback*top_down
  F2:
    size: N
    equations: |
      dy/dt = -y + (1 - y)*(f + bottom_up) - y*(sum(f) - f)
      f = gain * y^2

projections:
  bottom_up:
    from: F1.x
    to: F2.y
    weights: w0
    use: instar
  top_down:
    from: F2.y
    to: F1.x
    weights: transpose(w0)
    use: outstar

protocol:
  patterns:
    F1.I: 5 * [[2, 1, 0], [0, 1, 2]]
  epochs: 3
  reset: [F1, F2]
  phases:
    - {name: show, duration: 15}
    - {name: alone, duration: 25, inputs: {F1.I: 0}}
  record:
    variables: [F1.I, F1.x, F2.y, bottom_up.w]

figures:
  - {kind: overview, variables: [F1.I, F1.x, F2.y]}
