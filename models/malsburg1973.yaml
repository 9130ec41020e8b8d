name: von der Malsburg 1973
description: >
  A sheet of excitatory and inhibitory cells grows an orientation map by Hebbian learning.
  After von der Malsburg, Kybernetik 14:85 (1973), in continuous time.

parameters:
  a: 1          # decay
  theta: 1      # firing threshold
  p: 0.4        # E to E
  q: 0.3        # I to E
  r: 0.286      # E to I
  h: 0.05       # learning rate
  total: 2.375  # sum of each cell's afferent weights

functions:
  f(x): max(x - theta, 0)

layers:
  retina:
    hexagon: 2
    inputs: [R]
  E:
    hexagon: 7
    equations: |
      dx/dt = -a*x + excitation + afferent - inhibition
      rate = f(x)
  I:
    hexagon: 7
    equations: |
      dx/dt = -a*x + drive
      rate = f(x)

projections:
  excitation:
    from: E.rate
    to: E
    kernel: p * (distance == 1)
  drive:
    from: E.rate
    to: I
    kernel: r * (distance <= 1)
  inhibition:
    from: I.rate
    to: E
    kernel: q * (distance == 2)
  afferent:
    from: retina.R
    to: E
    weights: normalize(uniform(0, 0.25), total)
    after_trial: w = normalize(w + h * pre.R * post.rate, total)

protocol:
  patterns:
    retina.R: bars(9, 7)
  order: [0, 5, 1, 6, 2, 7, 3, 8, 4]
  epochs: 100
  reset: [E, I]
  duration: 20

# Keeps a trial within 1e-3 on each of 64 seeds, in a fifth of the time of the adaptive default.
solver: {method: rk4, step: 0.02}

analyses:
  - {kind: tuning, response: E.rate, afferent: afferent}

figures:
  - {kind: orientation_map, response: E.rate}
  - {kind: tuning_curves, response: E.rate}
  - {kind: receptive_fields, projection: afferent}
  - {kind: overview, variables: [E.x, I.x]}
