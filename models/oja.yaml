# Oja's rule: Hebbian learning with a decay that holds the weights at unit length. The cell's weights turn
# to the first principal component of its input, which must have zero mean.
# The input here is a cloud stretched along (1, 1, ..., 1), so every weight ends near ±1/sqrt(n).
name: Oja 1982
description: A Hebbian cell that finds the first principal component of its input
parameters:
  n: 8
  eta: 0.02       # keep eta times the input's total variance well below 1
  halving: 1000   # the age at which the rate has halved; a falling rate lets the weights settle
  epochs: 10
layers:
  input:
    size: n
    inputs: [x]
  output:
    equations: |
      y = afferent
      dage/dt = 1
      rate = eta / (1 + age/halving)
projections:
  afferent:
    from: input.x
    to: output
    weights: normal(0, 0.1)
    learn: dw/dt = post.rate * post.y * (pre.x - post.y*w)
protocol:
  patterns:
    input.x: normal(0, 1, 500, 1) + normal(0, 0.5, 500, n)
  order: shuffle
  epochs: epochs
  duration: 1
figures: [weights]
