"""Draw the figures of docs/sweeps.md by running the page's own examples."""

import contextlib
import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"

if __name__ == "__main__":
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "sweeps.md").read_text("utf-8"), re.DOTALL)
    with contextlib.chdir(DOCS / "figures"):
        exec("\n".join(examples), {})
