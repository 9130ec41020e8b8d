name: Feedforward shunting field
description: >
  An on-centre off-surround field keeps the ratios of its inputs at any intensity, and never saturates.
  After Grossberg, Studies in Applied Mathematics 52:213 (1973).

parameters:
  n: 4
  A: 1                    # decay
  B: 3                    # the greatest activity
  pattern: [1, 2, 3, 4]
  brighter: 100           # how much stronger the second presentation is

layers:
  F:
    size: n
    inputs: [I]
    equations: |
      dx/dt = -A*x + (B - x)*I - x*(sum(I) - I)
      total = sum(x)

protocol:
  phases:
    - {name: dim, duration: 2, inputs: {F.I: pattern}}
    - {name: dark, duration: 2}
    - {name: bright, duration: 2, inputs: {F.I: brighter * pattern}}
