# Blind source separation by the natural gradient, dW/dt = eta (I - f(y) y^T) W (Amari, Cichocki and Yang).
# A sine, a square and a triangle wave are mixed. The output cells see only the mixtures, and each comes to
# carry one source, up to order, sign and scale.
name: Natural-gradient ICA
description: Three mixed waves, separated by continuous learning
parameters:
  eta: 0.01
  frequencies: [1, 1.618, 0.7071]
  mixture: [[1, 0.6, -0.5], [0.7, -0.8, 0.6], [0.5, 0.9, 0.8]]
functions:
  # For sources flatter than a Gaussian, as these are. For peaked ones, such as speech, use tanh(y).
  f(y): y^3
layers:
  sources:
    size: 3
    equations: |
      dphase/dt = frequencies
      wave = sin(phase)
      s = where(index == 0, wave, where(index == 1, tanh(8*wave), asin(0.99*wave)))
  sensors:
    size: 3
    equations: x = mixing
  output:
    size: 3
    equations: y = unmixing
projections:
  mixing:
    from: sources.s
    to: sensors
    weights: mixture
  unmixing:
    from: sensors.x
    to: output
    weights: normal(0, 0.3)
    learn: dw/dt = eta * (w - f(post.y) * (transpose(post.y) @ w))
protocol:
  trials: 30
  duration: 50
  record: {variables: [sources.s, sensors.x, output.y], samples: 1000}
