# Sanger's rule, the generalised Hebbian algorithm. Each cell follows Oja's rule on what the cells before it
# leave unexplained, so the rows of the weights turn to the principal components, in order.
# The input must have zero mean. Here its spread falls from each input to the next, so row i ends near ±axis i.
name: Sanger 1989
description: Hebbian cells that find the principal components of their input, in order
parameters:
  n: 8
  components: 3
  eta: 0.02       # keep eta times the input's total variance well below 1
  halving: 1000   # the age at which the rate has halved; a falling rate lets the weights settle
  epochs: 10
layers:
  input:
    size: n
    inputs: [x]
  output:
    size: components
    equations: |
      y = afferent
      dage/dt = 1
      rate = eta / (1 + age/halving)
projections:
  afferent:
    from: input.x
    to: output
    weights: normal(0, 0.1)
    learn: dw/dt = post.rate * post.y * (pre.x - cumsum(post.y*w))
protocol:
  patterns:
    input.x: normal(0, 1, 500, n) * 0.7^index
  order: shuffle
  epochs: epochs
  duration: 1
figures: [weights]
