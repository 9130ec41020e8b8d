"""Run a model file: the same as `neurodyn run`."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from neurodyn.cli import launch

if __name__ == "__main__":
    launch(["run", *sys.argv[1:]])
