name: W1, a recurrent competitive field
parameters: {A: 0.5, c: 0.5}
layers:
  F:
    size: 32
    inputs: [I]
    equations: |
      dx/dt = f + I - x*(A + I + sum(f))
      f = x^2 / (c^2 + x^2)
protocol:
  phases:
    - duration: 1
      inputs: {F.I: 0.25 * (1 + sin(1.7 * index))}
    - duration: 9
  record: {variables: []}
