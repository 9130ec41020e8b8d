name: Grossberg 1976, competitive learning
description: >
  A normalising field feeds a winner-take-all field through instars, which cluster sparse inputs but recode these six for ever.
  After Grossberg, Biological Cybernetics 23:121 (1976). The constants and the six inputs are ours.

parameters:
  M: 3           # features
  N: 2           # category nodes
  gain: 20       # strength of F2's faster-than-linear signal
  eta: 0.5       # learning rate; at 0.1 the code is stable
  alpha: eta     # decay of the weights
  w0: [[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]]

layers:
  F1:
    size: M
    inputs: [I]
    equations: dx/dt = -x + (1 - x)*I - x*(sum(I) - I)
  F2:
    size: N
    equations: |
      dy/dt = -y + (1 - y)*(f + bottom_up) - y*(sum(f) - f)
      f = gain * y^2

projections:
  bottom_up:
    from: F1.x
    to: F2
    weights: w0
    learn: dw/dt = post.y * (eta*pre.x - alpha*w)

protocol:
  patterns:
    F1.I: 5 * [[2, 1, 0], [0, 1, 2], [1, 2, 0], [1, 0, 2], [0, 2, 1], [2, 0, 1]]
  epochs: 10
  reset: [F1, F2]
  duration: 5
  record:
    variables: [F1.I, F1.x, F2.y, bottom_up.w]

analyses:
  - {kind: winners, activity: F2.y}

figures:
  - {kind: weight_paths, projection: bottom_up, inputs: F1.x}
  - {kind: overview, variables: [F1.x, F2.y]}
