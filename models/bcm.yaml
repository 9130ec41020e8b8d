name: Bienenstock, Cooper and Munro 1982
description: >
  A sliding threshold makes a cell answer one of its patterns and no other.
  After Bienenstock, Cooper and Munro, Journal of Neuroscience 2:32 (1982), with the mean square
  response as the threshold. Among K equally common patterns, the response to the chosen one tends to K.

parameters:
  eta: 0.003    # learning rate
  memory: 40    # time constant of the threshold, in trials

layers:
  source:
    size: 4
    inputs: [x]
  cell:
    equations: |
      y = afferent
      memory * dtheta/dt = y^2 - theta

projections:
  afferent:
    from: source.x
    to: cell.y
    weights: uniform(0.2, 0.6)
    use: bcm

protocol:
  patterns:
    source.x:
      - [1, 0.3, 0, 0.3]
      - [0.3, 1, 0.3, 0]
      - [0, 0.3, 1, 0.3]
      - [0.3, 0, 0.3, 1]
  epochs: 7500
  duration: 1
  record: {variables: [cell.y, cell.theta, afferent.w], trials: none}

figures:
  - {kind: overview, variables: [afferent.w, cell.theta]}
