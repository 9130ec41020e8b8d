name: Wilson and Cowan 1972
description: >
  An excitatory and an inhibitory population settle into a limit cycle.
  After Wilson and Cowan, Biophysical Journal 12:1 (1972). Time is in milliseconds.

parameters:
  tau: 8
  c1: 16        # E to E
  c2: 12        # I to E
  c3: 15        # E to I
  c4: 3         # I to I
  a_e: 1.3      # steepness and threshold of each population's response
  theta_e: 4
  a_i: 2
  theta_i: 3.7
  r: 1          # refractory period
  P: 1.25       # drive to E
  Q: 0          # drive to I

functions:
  S(u, a, theta): sigmoid(a*(u - theta)) - sigmoid(-a*theta)  # zero at zero input
  k(a, theta): sigmoid(a*theta)                               # the greatest value of S

layers:
  E:
    equations: tau * dx/dt = -x + (k(a_e, theta_e) - r*x) * S(c1*x - c2*I.x + P, a_e, theta_e)
  I:
    equations: tau * dx/dt = -x + (k(a_i, theta_i) - r*x) * S(c3*E.x - c4*x + Q, a_i, theta_i)

protocol:
  duration: 300

analyses: [equilibria]

figures:
  - overview
  - phase_plane
  - {kind: bifurcation_diagram, parameter: P, between: [0, 3]}
