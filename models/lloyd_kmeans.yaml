name: Lloyd k-means network
description: >
  Nodes compete for all samples at once and then move to what they won: Lloyd's k-means as an ODE.
  Each trial agrees with one iteration of neurodyn.cluster.KMeans as the rate K grows.

parameters:
  P: 60   # samples
  M: 2    # features
  N: 4    # nodes
  X: 3*round(uniform(0, 1, P, M)) + normal(0, 0.5, P, M)  # four clouds at the corners of a square
  start: uniform(0, 3, N, M)
  K: 200  # rate of the competition and of learning; each has one unit of time
  iterations: 10

functions:
  # For each sample, a row of activities that sum to 1.
  y(u): normalize(exp(u - amax(u)), 1)
  # Squared distances from samples (rows) to prototypes, less each sample's own squared length. X^0 is all ones.
  remoteness(w): X^0 @ transpose(w^2) - 2*X @ transpose(w)
  pull(won, w): (won @ X - sum(won)*w) / max(sum(won), 1)

layers:
  features: {size: M, inputs: [x]}
  samples: {size: P, inputs: [x]}
  nodes: {size: N, inputs: [y]}
  gate: {inputs: [assign, move]}

projections:
  claims:  # The logarithm of each node's hold on each sample. The greatest in a row is the sample's label.
    from: nodes.y
    to: samples
    weights: 0
    learn: dw/dt = -K*(1 - gate.move)*where(gate.assign, remoteness(prototypes.w), w)
  prototypes:
    from: features.x
    to: nodes
    weights: start
    learn: dw/dt = K*gate.move*pull(transpose(y(claims.w)), w)

solver: {bound: 1e30}

protocol:
  trials: iterations
  phases:
    - {name: forget, duration: 1}
    - {name: assign, duration: 1, inputs: {gate.assign: 1}}
    - {name: move, duration: 1, inputs: {gate.move: 1}}
  record:
    variables: [prototypes.w]

figures:
  - {kind: weight_paths, projection: prototypes, inputs: X}
