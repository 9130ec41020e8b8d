name: Ring attractor
description: >
  A ring of cells with cosine connections remembers the angle of a cue, whatever the angle.
  After Ben-Yishai, Lev Bar-Or and Sompolinsky, PNAS 92:3844 (1995). A bump needs J1 > 2, and its
  half-width c solves J1 (c - sin c cos c) = 2 pi.

parameters:
  N: 180
  J0: -4       # uniform inhibition
  J1: 6        # tuned excitation
  drive: 1
  angle: 2     # of the cue, in radians
  contrast: 0.3

layers:
  F:
    ring: N
    inputs: [I]
    equations: |
      dr/dt = -r + max(recurrent + drive + I, 0)
      preferred = 2*pi*index / N
      heading = atan2(sum(r * sin(preferred)), sum(r * cos(preferred)))

projections:
  recurrent:
    from: F.r
    to: F
    kernel: (J0 + J1 * cos(2*pi*distance / N)) / N

protocol:
  phases:
    - name: cue
      duration: 10
      inputs:
        F.I: contrast * cos(2*pi*index / N - angle)
    - name: memory
      duration: 50

figures:
  - {kind: overview, variables: [F.r, F.heading]}
