name: Two-choice decision
description: >
  Two noisy populations inhibit each other until one is far enough ahead, and better evidence makes
  that choice both surer and faster. After Usher and McClelland, Psychological Review 108:550 (2001).
  While leak equals inhibition, the lead is a drifting random walk with known accuracy and mean time.

parameters:
  evidence: 0.5   # how much more drive the first population gets than the second
  drive: 8
  leak: 2
  inhibition: 2
  sigma: 0.5
  margin: 1       # the lead that settles the choice

layers:
  F:
    size: 2
    equations: |
      dx/dt = -leak*x + drive + evidence*(0.5 - index) - inhibition*(sum(rate) - rate)
      rate = max(x, 0)
      lead = sum(x * (1 - 2*index))
    initial: {x: drive / (leak + inhibition)}
    noise: {x: sigma}

protocol:
  duration: 20
  until: abs(F.lead) > margin

figures:
  - {kind: overview, variables: [F.x, F.lead]}
