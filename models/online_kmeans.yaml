name: Online k-means network
description: >
  Instars compete for each input and slow down as they win: MacQueen's online k-means as an ODE.
  It agrees with neurodyn.cluster.CompetitiveLearning as the learning rate K falls below the competition's.

parameters:
  M: 2                        # features
  N: 4                        # nodes
  start: uniform(0, 3, N, M)  # the first prototypes, which count as one sample each
  K: 0.001                    # learning rate; each input is shown for 1/K

layers:
  F1:
    size: M
    inputs: [x]
  bias:
    equations: one = 1
  F2:
    size: N
    equations: |
      squared_distance = sum(F1.x^2) - 2*prototypes + squared_length
      # The competition dy/dt = y*(sum(y*d) - d), written in u = log(y), where it is not stiff.
      du/dt = sum(y*squared_distance) - squared_distance
      y = normalize(exp(u - amax(u)), 1)
      plasticity = K*y / wins

projections:
  prototypes:
    from: F1.x
    to: F2
    weights: start
    learn: dw/dt = post.plasticity * (pre.x - w)
  squared_length:  # This law keeps the weight equal to the prototype's squared length.
    from: bias.one
    to: F2
    weights: sum(start^2)
    learn: dw/dt = 2*post.plasticity * (post.prototypes - w)
  wins:
    from: bias.one
    to: F2
    weights: 1
    learn: dw/dt = K * post.y

solver: {bound: 1e30}

protocol:
  patterns:  # Four clouds at the corners of a square.
    F1.x: 3*round(uniform(0, 1, 60, M)) + normal(0, 0.5, 60, M)
  reset: [F2]
  duration: 1 / K
  record:
    variables: [F1.x, F2.y, prototypes.w]

analyses:
  - {kind: winners, activity: F2.y}

figures:
  - {kind: weight_paths, projection: prototypes}
