name: Leader network
description: >
  The earliest node near enough to the input wins, and a new node learns once: neurodyn.cluster.Leader as an ODE.
  The two agree as the learning rate K grows.

parameters:
  M: 2          # features
  N: 20         # nodes; once all are committed, a far input has no winner
  radius: 1.5
  K: 40         # learning rate; a leader falls short of its sample by a share of about exp(-K)
  tau: 0.05     # time constant of the competition

constraints:
  - require: radius > 0 and K >= 0 and 0 < tau <= 0.1
    because: the competition must end within a presentation
  - require: sum(F1.x^2) <= (1000 * radius)^2
    because: distances come from products, which lose their digits far from the origin; centre the data

layers:
  F1:
    size: M
    inputs: [x]
  bias:
    inputs: [commit]
    equations: one = 1
  F2:
    size: N
    equations: |
      squared_distance = sum(F1.x^2) - 2*prototypes + squared_length
      free = 1 - smoothstep(committed, 0.3, 0.6)
      eligible = max(free, squared_distance <= radius^2 * (1 + 1e-6))
      # Each node is inhibited by the earlier ones.
      tau * dy/dt = -y + eligible*(1 - smoothstep(cumsum(y) - y, 0.1, 0.3))
      f = smoothstep(y, 0.5, 0.7)
      plasticity = K*f*free

projections:
  prototypes:
    from: F1.x
    to: F2
    weights: 0
    learn: dw/dt = post.plasticity * (pre.x - w)
  squared_length:  # This law keeps the weight equal to the prototype's squared length.
    from: bias.one
    to: F2
    weights: 0
    learn: dw/dt = 2*post.plasticity * (post.prototypes - w)
  committed:
    from: bias.one
    to: F2
    weights: 0
    learn: dw/dt = pre.commit * post.f * (1 - w) / tau

solver: {rtol: 1e-12, atol: 1e-14}

protocol:
  patterns:  # Four clouds at the corners of a square.
    F1.x: 3*round(uniform(0, 1, 60, M)) + normal(0, 0.5, 60, M)
  reset: [F2]
  phases:
    - {name: show, duration: 1}
    - {name: commit, duration: 3*tau, inputs: {bias.commit: 1}}
  record:
    variables: [F1.x, F2.y, prototypes.w]

analyses:
  - {kind: winners, activity: F2.y}

figures:
  - {kind: weight_paths, projection: prototypes}
