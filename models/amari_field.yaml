name: Amari 1977
description: >
  A field with local excitation and wider inhibition holds a bump whose width the kernel fixes.
  After Amari, Biological Cybernetics 27:77 (1977). With the kernel (1 - z) exp(-z), a bump of
  width a stands where a exp(-a) = theta; the wider solution, 2.1533 here, is the stable one.

parameters:
  N: 1000
  length: 20
  dz: length / N
  theta: 0.25     # firing threshold
  softness: 0.01  # of that threshold; a hard step would pin the bump's edges to the cells
  cue: 1.2        # width of the stimulus

layers:
  F:
    ring: N
    inputs: [I]
    equations: |
      du/dt = -u + lateral + I
      rate = sigmoid((u - theta) / softness)
      width = dz * sum(rate)

projections:
  lateral:
    from: F.rate
    to: F
    kernel: dz * (1 - dz*distance) * exp(-dz*distance)

protocol:
  phases:
    - name: stimulus
      duration: 3
      inputs:
        F.I: 0.5 * (abs(index - N/2) * dz < cue/2)
    - name: memory
      duration: 60

figures:
  - {kind: overview, variables: [F.u, F.width]}
