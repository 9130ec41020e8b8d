"""Draw docs/figures/orientation-map.png, the README's figure."""

from pathlib import Path

import neurodyn as nd

if __name__ == "__main__":
    figure = nd.plot.orientation_maps(nd.simulate("malsburg1973"), "E.rate")
    figure.savefig(Path(__file__).parents[2] / "docs" / "figures" / "orientation-map.png", dpi=70)
