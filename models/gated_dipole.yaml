name: Gated dipole
description: >
  Two opposed channels with tiring transmitters answer the end of a stimulus with a rebound.
  After Grossberg, Mathematical Biosciences 15:253 (1972). A channel with signal S settles at
  S A B / (A + S), so the one that was stimulated is the weaker when both signals are equal again.

parameters:
  A: 1        # recovery of the transmitter
  B: 1        # its full level
  slow: 50    # its time constant, in units of the cells'
  arousal: 1
  J: 1        # the stimulus

layers:
  ON:
    inputs: [I]
    equations: |
      S = arousal + I
      slow * dz/dt = A*(B - z) - S*z
      dx/dt = -x + S*z
      output = max(x - OFF.x, 0)
    initial: {z: A*B / (A + arousal), x: arousal*A*B / (A + arousal)}
  OFF:
    inputs: [I]
    equations: |
      S = arousal + I
      slow * dz/dt = A*(B - z) - S*z
      dx/dt = -x + S*z
      output = max(x - ON.x, 0)
    initial: {z: A*B / (A + arousal), x: arousal*A*B / (A + arousal)}

protocol:
  phases:
    - {name: rest, duration: 50}
    - {name: stimulus, duration: 300, inputs: {ON.I: J}}
    - {name: after, duration: 150}

figures:
  - {kind: overview, variables: [ON.I, ON.z, ON.output, OFF.output]}
