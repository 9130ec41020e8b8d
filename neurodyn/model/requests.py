"""The analyses and figures that a model file may ask for, and their options.

Each is named here by its function, so that checking a file does not have to import it.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from neurodyn.errors import suggest
from neurodyn.model.kinds import TEXT, VALUE, Keys, Kind, choice, fault, list_of, mapping_of, whole
from neurodyn.model.resolve import find_variable

if TYPE_CHECKING:
    from neurodyn.model.model import Model

# Options of these two kinds are checked against the model's names.
VARIABLE = Kind(*TEXT)
VARIABLES = list_of(TEXT)


class Offer(NamedTuple):
    """`function` is "module:name" and takes a Run and the options. Figures also take `ax=` or make their own."""

    function: str
    required: Mapping[str, Kind] = {}
    optional: Mapping[str, Kind] = {}


_TUNING = {"response": VARIABLE}
_TRIAL = {"trial": whole(-(10**9))}
_SEARCH = dict.fromkeys(("activity", "resonance"), VARIABLE)
_STEADY = {"phase": TEXT, "pattern": whole(0), "inputs": mapping_of(VALUE, TEXT)}
_STEADY |= {"hold": list_of(TEXT), "bounds": mapping_of(VALUE, TEXT)}
_BRANCHES = {"parameter": TEXT, "between": VALUE}

ANALYSES = {
    "accuracy": Offer("neurodyn.analysis.refinement:accuracy"),
    "equilibria": Offer("neurodyn.analysis.equilibrium:equilibria", {}, _STEADY),
    "continuation": Offer("neurodyn.analysis.bifurcation:continuation", _BRANCHES, _STEADY),
    "tuning": Offer("neurodyn.analysis.selectivity:tuning_report", _TUNING, {"afferent": VARIABLE}),
    "winners": Offer("neurodyn.analysis.coding:winners_report", {"activity": VARIABLE}),
    "search": Offer(
        "neurodyn.analysis.searches:search", {}, {**_SEARCH, "input": VARIABLE, "since_reset": VARIABLE, "phase": TEXT}
    ),
}

FIGURES = {
    "overview": Offer("neurodyn.plot.activity:overview", {}, {"variables": VARIABLES, **_TRIAL}),
    "weights": Offer("neurodyn.plot.connections:all_weights"),
    "receptive_fields": Offer(
        "neurodyn.plot.connections:receptive_fields", {"projection": VARIABLE}, {"cells": whole(1)}
    ),
    "phase_plane": Offer("neurodyn.analysis.drawings:phase_plane", {}, {"x": TEXT, "y": TEXT, **_STEADY}),
    "bifurcation_diagram": Offer(
        "neurodyn.analysis.drawings:bifurcation_diagram", _BRANCHES, {"variable": TEXT, **_STEADY}
    ),
    "orientation_map": Offer("neurodyn.plot.orientation:orientation_maps", _TUNING),
    "tuning_curves": Offer("neurodyn.plot.orientation:tuning_curves", _TUNING, {"cells": whole(1)}),
    "stored_patterns": Offer("neurodyn.plot.competition:stored_patterns", {}, {"variables": VARIABLES, **_TRIAL}),
    "weight_paths": Offer("neurodyn.plot.competition:weight_paths", {"projection": VARIABLE}, {"inputs": TEXT}),
    "search": Offer(
        "neurodyn.plot.resonance:search",
        {},
        {**_SEARCH, **dict.fromkeys(("features", "match", "reset"), VARIABLE), "vigilance": TEXT, **_TRIAL},
    ),
    "templates": Offer("neurodyn.plot.resonance:templates", {"projection": VARIABLE}, {"width": whole(1)}),
}


def request(offers: Mapping[str, Offer]) -> Kind:
    """A name from `offers`, alone or as `kind:` in a mapping of options."""

    def convert(value: Any, keys: Keys) -> dict[str, Any]:
        options = dict(value) if isinstance(value, Mapping) else {"kind": value}
        kind = choice(*offers).convert(options.pop("kind", ""), (*keys, "kind"))
        known = {**offers[kind].required, **offers[kind].optional}
        for key in options.keys() - known.keys():
            raise fault(f"'{kind}' has no option '{key}'; {suggest(str(key), known)}", (*keys, str(key)))
        for key in offers[kind].required.keys() - options.keys():
            raise fault(f"'{kind}' needs the option '{key}'", keys)
        return {"kind": kind} | {key: known[key].convert(item, (*keys, key)) for key, item in options.items()}

    mappings = [
        {
            "type": "object",
            "properties": {"kind": {"const": kind}}
            | {k: v.schema for k, v in {**offer.required, **offer.optional}.items()},
            "required": ["kind", *offer.required],
            "additionalProperties": False,
        }
        for kind, offer in offers.items()
    ]
    return Kind(convert, {"anyOf": [{"enum": list(offers)}, *mappings]})


def check_requests(model: Model) -> None:
    for section, offers in (("analyses", ANALYSES), ("figures", FIGURES)):
        for place, options in enumerate(getattr(model, section)):
            offer = offers[options["kind"]]
            for key, kind in {**offer.required, **offer.optional}.items():
                if key in options and (kind is VARIABLE or kind is VARIABLES):
                    for text in [options[key]] if kind is VARIABLE else options[key]:
                        find_variable(model.system, text, (section, str(place), key))
