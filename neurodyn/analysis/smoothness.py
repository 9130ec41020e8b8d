"""Refuse the gradients that would be wrong: those in which a parameter moves the time of a jump."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from neurodyn.equations.parser import COMPARISONS
from neurodyn.equations.tree import Node
from neurodyn.model.kinds import fault
from neurodyn.model.system import System
from neurodyn.network.network import Network

_JUMPS = (*COMPARISONS, "heaviside", "sign", "floor", "ceil", "round", "mod", "%", "and", "or", "not")


def _influenced(system: System, varying: Iterable[str]) -> set[str]:
    """Every name whose value, or timing, the varying values can change."""
    found = set(varying)
    if any(key.startswith("duration:") for key in found):
        found.add("t")
    sources = {key: {*system.needs(key), f"lag:{key}", f"weights:{key}", f"kernel:{key}"} for key in system.order}
    sources |= {key: {f"initial:{key}"} for key in system.state}
    sources |= {key: {slot for slot in system.slots if slot.endswith(f":{key}")} for key in system.inputs}
    for table in (system.derivatives, system.noise, system.after_trial, *(s.inputs for s in system.stages)):
        for key, formula in table.items():
            sources[key] |= formula.tree.names
    if "t" in found:
        found |= set(system.derivatives)
    while new := {key for key, names in sources.items() if key not in found and names & found}:
        found |= new
    return found


def _jumping_part(node: Node) -> Node | None:
    return node if node.calls(*_JUMPS) else node.args[0] if node.calls("where") else None


def require_smooth(network: Network, varying: Sequence[str]) -> None:
    system = network.system
    for stage in system.stages:
        if stage.until:
            raise fault(
                "a phase that ends with 'until' cannot be differentiated; give it a fixed duration", stage.until.keys
            )
    influenced = _influenced(system, varying)
    driving = system.upstream(frozenset().union(*(f.tree.names for f in system.derivatives.values())))
    inputs = [(key, formula) for stage in system.stages for key, formula in stage.inputs.items()]
    tables = (system.derivatives, system.noise, system.algebraic, system.delays)
    formulas = [(key, formula) for table in tables for key, formula in table.items()] + inputs
    for key, formula in formulas:
        if key not in driving and key not in system.derivatives:
            continue
        for part in filter(None, map(_jumping_part, formula.tree.walk())):
            if part.names & network.varying and part.names & influenced:
                raise fault(
                    "this jumps at a time that depends on the parameters, so its gradient would be wrong; "
                    "write it with max, min, sigmoid or smoothstep, or make a pulse a phase of its own",
                    formula.keys,
                    part.offset,
                )
        # The steps of an input arrive late, at times that no step of the solver is tied to.
        moved = key in system.delays and {f"lag:{key}", "t"} & influenced
        if moved and system.upstream(formula.tree.names) & {"t", *system.inputs}:
            raise fault(
                "a delayed input jumps at a time that depends on the parameters, "
                "so its gradient would be wrong; delay a variable that follows the input",
                formula.keys,
            )
