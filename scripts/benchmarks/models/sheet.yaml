name: W3, a sheet of excitatory and inhibitory cells
parameters: {side: 128, E0: 0}
functions:
  G(s): normalize(exp(-distance^2 / (2*s^2)) * (abs(drow) <= 3*s) * (abs(dcol) <= 3*s), 1)
layers:
  E:
    grid: [side, side]
    periodic: true
    equations: dx/dt = -x + sigmoid(12*EE - 10*IE - 2)
    initial: {x: E0}
  I:
    grid: [side, side]
    periodic: true
    equations: 0.5 * dx/dt = -x + sigmoid(10*EI - 4)
projections:
  EE: {from: E.x, to: E, kernel: G(2)}
  EI: {from: E.x, to: I, kernel: G(2)}
  IE: {from: I.x, to: E, kernel: G(4)}
protocol:
  duration: 20
  record: {variables: []}
