"""The textbook ART1 in exact fractions, searching node by node: the oracle of the estimator and the ODE."""

from dataclasses import dataclass, field
from fractions import Fraction

NOT_CODED = -1


@dataclass
class Outcome:
    """`categories`, `searches`, `resets` and `status` have one entry per presentation.

    A search lists the nodes tried, in order, and its resets are those of them that were rejected. The status
    is "coded", "zero input" or "memory full". `templates` holds the committed nodes' top-down weights.
    """

    L: Fraction
    categories: list = field(default_factory=list)
    searches: list = field(default_factory=list)
    resets: list = field(default_factory=list)
    status: list = field(default_factory=list)
    templates: list = field(default_factory=list)

    @property
    def bottom_up(self):
        return [[self.L * bit / (self.L - 1 + sum(template)) for bit in template] for template in self.templates]


def exact(number):
    """0.6 as 3/5 and "1/13" as 1/13: the number as it is written, not its binary neighbour."""
    return Fraction(str(number))


def art1(inputs, vigilance, *, L=2, z0=None, nodes=None):
    """Present binary rows once, in order. `nodes=None` recruits without limit; z0 defaults to 1/(M+1)."""
    inputs = [[int(bit) for bit in row] for row in inputs]
    vigilance, L = exact(vigilance), exact(L)
    z0 = Fraction(1, len(inputs[0]) + 1) if z0 is None else exact(z0)
    outcome = Outcome(L)
    templates = outcome.templates
    for row in inputs:
        size = sum(row)
        overlaps = [[a & b for a, b in zip(row, template, strict=True)] for template in templates]
        choices = [L * sum(o) / (L - 1 + sum(t)) for o, t in zip(overlaps, templates, strict=True)]
        if nodes is None or len(templates) < nodes:
            # The first uncommitted node stands for them all, and its template of ones always matches.
            overlaps.append(row)
            choices.append(z0 * size)
        winner, tried = NOT_CODED, []
        for node in sorted(range(len(choices)), key=lambda node: (-choices[node], node)) if size else ():
            tried.append(node)
            if sum(overlaps[node]) >= vigilance * size:
                winner = node
                templates[node : node + 1] = [overlaps[node]]
                break
        outcome.categories.append(winner)
        outcome.searches.append(tried)
        outcome.resets.append([node for node in tried if node != winner])
        outcome.status.append("coded" if winner != NOT_CODED else "memory full" if size else "zero input")
    return outcome
