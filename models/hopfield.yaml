name: Hopfield 1984
description: >
  Graded cells with symmetric weights run downhill in energy, and so recall a memory from a damaged copy.
  After Hopfield, PNAS 81:3088 (1984).

parameters:
  N: 200
  others: 7     # further memories
  gain: 4
  damage: 0.2   # the chance that a bit of the cue is flipped
  memory: sign(normal(0, 1, N))  # the one that the cue is made from
  rest: sign(normal(0, 1, others, N))

layers:
  F:
    size: N
    equations: |
      du/dt = -u + recurrent
      V = tanh(gain * u)
      # The integral of the inverse of tanh, written so that it stays finite as V nears 1.
      cost = u*V - (softplus(2*gain*u) - gain*u - log(2)) / gain
      energy = sum(cost - V * recurrent / 2)
      overlap = mean(V * memory)
    initial:
      u: 0.1 * memory * sign(uniform(0, 1) - damage)

projections:
  recurrent:
    from: F.V
    to: F
    weights: (transpose(memory) @ memory + transpose(rest) @ rest) / N * (distance > 0)

protocol:
  duration: 15

figures:
  - {kind: overview, variables: [F.u, F.energy, F.overlap]}
