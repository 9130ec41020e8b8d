name: ART1
description: >
  Adaptive resonance sorts binary patterns into stable categories, with its whole search done by one ODE.
  After Carpenter and Grossberg, Computer Vision, Graphics, and Image Processing 37:54 (1987).
  docs/art1.md says which terms are theirs and which are ours.

parameters:
  M: 25                          # features
  N: 10                          # category nodes
  rho: 0.7                       # vigilance
  L: 2                           # Weber law: a larger L favours larger templates
  z0: 1 / (M + 1)                # bottom-up weights at the start
  v0: 1                          # top-down weights at the start
  K: 4                           # learning rate; exp(-K * hold) of each change is left undone
  hold: 9                        # how long an input stays on once it resonates
  two_thirds: 1                  # 0 gives up the 2/3 rule, and with it stability
  A: 1                           # F1: shunting of excitation
  B: where(two_thirds, 1.5, 0.7) # F1: inhibition by the gain control
  C: 5                           # F1: shunting of inhibition
  D: where(two_thirds, 0.9, 0.5) # F1: strength of the template
  # Two choice strengths T/L are equal or at least this far apart.
  gap: 1 / (denominator(L) * (L - 1 + M) * max(L - 1 + M, denominator(z0 / L)))
  delta: gap / (2 * N)           # a bias towards earlier nodes, which settles ties and nothing else

functions:
  S(value, low, high): smoothstep(value, low, high)
  # Where an F1 cell settles while an F2 node is active.
  settled(drive): (drive - B) / (1 + A*drive + C)

constraints:
  - require: F0.I == 0 or F0.I == 1
    because: ART1 takes only binary input
  - require: 0 <= rho <= 1
    because: vigilance is a share of the input
  - require: L > 1
    because: the Weber law must favour the smaller of two templates that the input covers
  - require: 0 < z0 <= L / (L - 1 + M) * (1 + 1e-15)
    because: an uncommitted node must not beat a template that equals the input
  - require: not two_thirds or max(1, D) < B < 1 + D
    because: this is the 2/3 rule; set two_thirds to 0 to do without it
  - require: A >= 0 and C >= 0 and 0 < D < B and v0 <= 1 and settled(1 + D*v0) > 0.021
    because: an F1 cell must fire with input and an uncommitted template, and never with a template alone
  - require: not two_thirds or (1 / (1 + A) - settled(1)) * exp(-0.6 * (1 + A + C)) + settled(1) < 0.005
    because: F1 must show a mismatch before learning can begin; raise B or C
  - require: A*(1 + D) + 2*B + C <= 14
    because: a faster F1 sets off a reset before F2 has settled on the node to be reset
  - require: 0 <= K <= 8 and hold >= 1
    because: faster learning leaves solver error in the weights, which upsets ties; lengthen hold instead
  - require: 1e-13 <= delta < gap / N
    because: ties are broken by a bias that must exceed rounding but no true difference; make L and z0 simple fractions

layers:
  F0:
    size: M
    inputs: [I]
    equations: |
      G = min(sum(I), 1)                 # is there any input?
      needed = ceil(rho*sum(I) - 1e-9)   # the fewest active F1 cells that meet vigilance
  F1:
    size: M
    equations: |
      dx/dt = -x + (1 - A*x)*(F0.I + D*top_down) - (B + C*x)*F2.F
      h = S(x, 0.005, 0.02)
      X = sum(h)
      weber = L*h / (L - 1 + X)
  F2:
    size: N
    equations: |
      dy/dt = (-y + (1 - y)*E*(0.2 + bottom_up/L + delta*(N - index) + g)
               - (1 + y)*(sum(g) - g) - 5*(1 - E)*y)
      g = 3*relu(y)*(1 + relu(y))
      f = S(y, 0.5, 0.7)
      F = sum(f)
      # A node that is active during a reset burst stays shut off until the input ends.
      dq/dt = 3*F0.G*(1 - q)*(f*S(orienting.r, 0.6, 0.8) + S(q, 0.1, 0.3)) - 2*(1 - F0.G)*q
      Q = S(q, 0.5, 0.8)
      E = F0.G*(1 - Q)*(1 - orienting.R*(1 - F))
      plasticity = K*f*orienting.resonance
  orienting:
    equations: |
      dr/dt = 4*(1 - r)*(S(F0.needed - F1.X, 0.001, 0.01) + 1 - F0.G) - r/5
      R = S(r, 0.2, 0.25)
      de/dt = F2.F*(1 - R) - e
      resonance = F0.G*(1 - R)*S(e, 0.7, 0.9)
      match = sum(F1.h * F0.I) / max(sum(F0.I), 1)
    initial: {r: 20/21}
  # Two stopwatches, which nothing in the network reads.
  since:
    size: N
    equations: dreset/dt = F2.Q
  decided:
    equations: dafter/dt = orienting.resonance + amin(F2.Q) + 1 - F0.G

projections:
  bottom_up:
    from: F1.h
    to: F2
    weights: z0
    learn: dw/dt = post.plasticity * (pre.weber - w)
  top_down:
    from: F2.f
    to: F1
    weights: v0
    learn: dw/dt = pre.plasticity * (post.h - w)

solver: {rtol: 1e-4, atol: 1e-6, max_step: 0.3}

protocol:
  phases:
    - {name: show, duration: 20*N + 20 + hold, until: decided.after >= hold}
    - {name: blank, duration: 3, inputs: {F0.I: 0}}
  reset: [since, decided]
  record:
    variables: [F0.I, F1.x, F2.y, orienting.match, orienting.r, orienting.resonance, since.reset]
    samples: 2001
  patterns:
    F0.I:
      - [0, 1, 1, 1, 1,  # C
         1, 0, 0, 0, 0,
         1, 0, 0, 0, 0,
         1, 0, 0, 0, 0,
         0, 1, 1, 1, 1]
      - [0, 1, 1, 1, 0,  # O
         1, 0, 0, 0, 1,
         1, 0, 0, 0, 1,
         1, 0, 0, 0, 1,
         0, 1, 1, 1, 0]
      - [1, 1, 1, 1, 1,  # F
         1, 0, 0, 0, 0,
         1, 1, 1, 1, 0,
         1, 0, 0, 0, 0,
         1, 0, 0, 0, 0]
      - [1, 1, 1, 1, 1,  # T
         0, 0, 1, 0, 0,
         0, 0, 1, 0, 0,
         0, 0, 1, 0, 0,
         0, 0, 1, 0, 0]
      - [1, 1, 1, 1, 1,  # I
         0, 0, 1, 0, 0,
         0, 0, 1, 0, 0,
         0, 0, 1, 0, 0,
         1, 1, 1, 1, 1]
      - [1, 0, 0, 0, 1,  # H
         1, 0, 0, 0, 1,
         1, 1, 1, 1, 1,
         1, 0, 0, 0, 1,
         1, 0, 0, 0, 1]
      - [1, 0, 0, 0, 1,  # N
         1, 1, 0, 0, 1,
         1, 0, 1, 0, 1,
         1, 0, 0, 1, 1,
         1, 0, 0, 0, 1]
      - [1, 1, 1, 1, 0,  # P
         1, 0, 0, 0, 1,
         1, 1, 1, 1, 0,
         1, 0, 0, 0, 0,
         1, 0, 0, 0, 0]
      - [1, 1, 1, 1, 0,  # R
         1, 0, 0, 0, 1,
         1, 1, 1, 1, 0,
         1, 0, 0, 1, 0,
         1, 0, 0, 0, 1]
      - [1, 1, 1, 1, 1,  # E
         1, 0, 0, 0, 0,
         1, 1, 1, 1, 0,
         1, 0, 0, 0, 0,
         1, 1, 1, 1, 1]

analyses:
  - search

figures:
  - search
  - {kind: templates, projection: top_down}
