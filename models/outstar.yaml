name: Outstar
description: >
  One source cell learns the ratios of a flickering pattern, and later recalls them by itself.
  After Grossberg, Neural Networks 1:17 (1988). The constants are ours.

parameters:
  n: 4
  pattern: [0.1, 0.4, 0.2, 0.3]
  w0: transpose([0.5, 0.05, 0.35, 0.1])
  a: 1           # decay of activity
  b: 0.5         # strength of the source's signal
  eta: 0.5       # learning rate
  practice: 60   # how long source and pattern are on together

constraints:
  - require: b < a
    because: activity and weights would otherwise drive each other up without limit

layers:
  source:
    inputs: [s]
  border:
    size: n
    inputs: [I]
    equations: |
      dx/dt = -a*x + b*readout + I
      share = normalize(x, 1)

projections:
  readout:
    from: source.s
    to: border
    weights: w0
    learn: dw/dt = eta * pre.s * (post.x - w)

protocol:
  phases:
    - {name: practice, duration: practice, inputs: {source.s: 1, border.I: pattern * (1 + sin(t/2))}}
    - {name: rest, duration: 20}
    - {name: recall, duration: 10, inputs: {source.s: 1}}
  record:
    variables: [source.s, border.I, border.x, border.share, readout.w]

figures:
  - {kind: overview, variables: [source.s, border.I, border.x, readout.w]}
