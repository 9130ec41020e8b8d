"""The manual's examples work, and its links lead somewhere.

A YAML block whose first line is `# NAME.yaml` is saved under that name for the examples on its page.
"""

import doctest
import importlib
import json
import os
import re
import shlex
import subprocess
import sys
import types
from pathlib import Path

import pytest
from typer.main import get_command

import neurodyn as nd
from neurodyn.cli import app
from neurodyn.model.catalogue import shipped

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
QUICK = {"README.md", "tutorial.md", "python.md", "format.md"}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def text_of(page):
    text = page.read_text("utf-8")
    if page.suffix == ".md":
        return text
    return "\n".join("".join(c["source"]) for c in json.loads(text)["cells"] if c["cell_type"] == "markdown")


def blocks(page, language):
    """Each is preceded by blank lines, so that an error gives its line on the page."""
    text = text_of(page)
    return ["\n" * text.count("\n", 0, m.start(2)) + m[2] for m in FENCED.finditer(text) if m[1] == language]


def pages_with(language):
    return [
        pytest.param(page, id=page.name, marks=[] if page.name in QUICK else pytest.mark.slow)
        for page in PAGES
        if blocks(page, language)
    ]


@pytest.fixture
def _beside_its_files(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "yaml"):
        if named := re.match(r"\s*# (\w+\.yaml)\n", block):
            Path(named[1]).write_text(block, "utf-8")


@pytest.mark.usefixtures("_beside_its_files")
@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(page, monkeypatch):
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), vars(module))


@pytest.mark.slow
@pytest.mark.usefixtures("_beside_its_files")
@pytest.mark.parametrize("page", [ROOT / "docs/tutorial.md", ROOT / "docs/cli.md"], ids=lambda page: page.name)
def test_commands_run(page):
    for line in filter(None, "".join(blocks(page, "sh")).splitlines()):
        subprocess.run(
            [sys.executable, "-m", *shlex.split(line)], check=True, env=os.environ | {"PYTHONPATH": str(ROOT)}
        )


def test_whole_models_are_valid():
    texts = [block for page in PAGES for block in blocks(page, "yaml")]
    whole = [text for text in texts if len(re.findall(r"^(layers|protocol):", text, re.MULTILINE)) == 2]
    assert len([nd.loads(text) for text in whole]) >= 5


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, *NOTEBOOKS], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", text_of(page)))
    broken = []
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append((path, anchor))
    assert not broken


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("models.md", [f"(../models/{name}.yaml)" for name in shipped()]),
        ("cli.md", [f"`{command}" for command in get_command(app).commands]),
        ("python.md", [f"nd.{name}" for name in nd.__all__] + [f"`{name}" for name in nd.plot.__all__]),
    ],
    ids=["models", "commands", "python"],
)
def test_the_reference_is_complete(page, names):
    text = text_of(ROOT / "docs" / page)
    assert [name for name in names if name not in text] == []


def modules_with_examples():
    paths = sorted(path for path in ROOT.glob("neurodyn/**/*.py") if ">>> " in path.read_text("utf-8"))
    names = [".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for path in paths]
    return [pytest.param(name, marks=[pytest.mark.slow] * (".analysis" in name)) for name in names]


@pytest.mark.parametrize("name", modules_with_examples())
def test_docstring_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert attempted
    assert not failed
