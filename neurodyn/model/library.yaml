# The standard library. Each name that a template leaves open is taken from the user's `with`, else from the
# model if it defines that name, else from `defaults`.
functions:
  linear(x): x
  threshold_linear(x, threshold): max(x - threshold, 0)
  slower_than_linear(x, half): x / (half + x)
  faster_than_linear(x): x^2
  sigmoid_signal(x, half): x^2 / (half^2 + x^2)

layers:
  additive:
    equations: dx/dt = -A*x + excitation - inhibition
    defaults: {A: 1, inhibition: 0}
  shunting:
    equations: dx/dt = -A*x + (B - x)*excitation - (D + x)*inhibition
    defaults: {A: 1, B: 1, D: 0, inhibition: 0}
  competitive_field:
    equations: dx/dt = -A*x + (B - x)*(signal + I) - x*(sum(signal) - signal)
    defaults: {A: 1, B: 1, I: 0, signal: f(x)}

# `source` is the variable that the projection carries. `target` is the one named in `to: Layer.variable`,
# or else the target layer's only variable.
projections:
  hebb:
    learn: dw/dt = eta*source*target - decay*w
    defaults: {eta: 1, decay: 0}
  instar:
    learn: dw/dt = eta*target*(source - w)
    defaults: {eta: 1}
  outstar:
    learn: dw/dt = eta*source*(target - w)
    defaults: {eta: 1}
  oja:
    learn: dw/dt = eta*target*(source - target*w)
    defaults: {eta: 1}
  bcm:
    learn: dw/dt = eta*source*target*(target - threshold)
    defaults: {eta: 1, threshold: post.theta}
