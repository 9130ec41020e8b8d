# Cells compete for each image, and move their weights towards it for as long as they are active.
# As tau falls to 0 the nearest cell wins at once, and a trial is one step of
# CompetitiveLearning(learning_rate=1 - exp(-eta)).
name: Instar network
parameters:
  pixels: 784
  cells: 10
  tau: 0.01  # of the competition, in presentations
  eta: 0.02
  start: uniform(0, 1, cells, pixels)
  squared_lengths: sum(start^2)
layers:
  image:
    size: pixels
    inputs: [x]
  threshold:
    size: cells
    # This keeps b equal to |w|², so that the match is |x|² - |x - w|².
    equations: db/dt = 2*eta*code.y*(code.drive - b)
    initial:
      b: squared_lengths
  code:
    size: cells
    # The competition tau dy/dt = y (match - sum(y match)), written in z = log y, where it is not stiff.
    equations: |
      drive = afferent
      match = 2*drive - threshold.b
      tau * dz/dt = match - amax(match)
      y = exp(z - amax(z)) / sum(exp(z - amax(z)))
projections:
  afferent:
    from: image.x
    to: code
    weights: start
    learn: dw/dt = eta*post.y*(pre.x - w)
protocol:
  patterns:
    image.x: uniform(0, 1, 100, pixels)
  reset: [code]
  duration: 1
  record: {variables: [code.y], samples: 0}
