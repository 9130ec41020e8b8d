import contextlib
import io
import json

import jsonschema
import pytest

import neurodyn as nd
from neurodyn.cli import describe
from neurodyn.model.catalogue import shipped
from neurodyn.model.outline import outline
from neurodyn.model.reader import read_yaml

GOOD = {"layers": {"F": {"equations": "dx/dt = -x"}}, "protocol": {"duration": 1}}


@pytest.fixture(scope="module")
def validator():
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        describe.schema()
    schema = json.loads(printed.getvalue())
    jsonschema.validators.validator_for(schema).check_schema(schema)
    return jsonschema.validators.validator_for(schema)(schema)


@pytest.mark.parametrize("name", shipped())
def test_shipped_models_meet_the_schema_and_can_be_shown(validator, name):
    validator.validate(read_yaml(shipped()[name])[0])
    model = nd.load(name)
    assert all(f"\n  {key}: " in outline(model) for key in [*model.layers, *model.projections])


@pytest.mark.parametrize(
    "change",
    [
        {"layer": {}},
        {"protocol": None},
        {"protocol": {"phases": [{"name": "cue"}]}},
        {"protocol": {"duration": 1, "record": {"samples": -1}}},
        {"layers": {"F": {"equation": "dx/dt = -x"}}},
        {"layers": {"F": {"grid": [2, 2], "periodic": "yes", "inputs": ["I"]}}},
        {"projections": {"p": {"to": "F", "weights": 1}}},
        {"parameters": {"a": {"path": "a.csv"}}},
        {"solver": {"method": "rk45"}},
        {"solver": {"rtol": 0}},
        {"figures": [{"kind": "receptive_fields"}]},
    ],
)
def test_the_schema_refuses_what_the_reader_refuses(validator, change):
    assert validator.is_valid(GOOD)
    assert not validator.is_valid(GOOD | change)
    with pytest.raises(nd.ModelError):
        nd.Model.from_dict(GOOD | change)
