name: Five cells
layers:
  F:
    size: 5
    equations: dx/dt = -x + tanh(mix) + sin(t)
projections:
  mix:
    from: F.x
    to: F
    weights: normal(0, 0.5)
protocol: {duration: 20}
