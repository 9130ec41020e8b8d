"""Draw the figures of docs/grossberg.md, docs/art1.md and docs/limits.md, and print their tables."""

import io
from pathlib import Path

from limits import gap_figure
from matplotlib.figure import Figure
from PIL import Image

import neurodyn as nd
from neurodyn import plot
from neurodyn.analysis import winners
from neurodyn.plot.style import new_figure

FOLDER = Path(__file__).parents[2] / "docs" / "figures"


def save_small(figure: Figure, name: str) -> None:
    png = io.BytesIO()
    figure.savefig(png, dpi=110)
    Image.open(png).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(FOLDER / name, optimize=True)


def recoding_figure() -> Figure:
    figure, axes = new_figure(1, 2, (4, 3))
    for ax, eta, title in zip(axes[0], (0.5, 0.1), ("endless recoding", "a stable code"), strict=True):
        run = nd.simulate("grossberg1976", parameters={"eta": eta})
        plot.weight_paths(run, "bottom_up", ax=ax).set(title=f"η = {eta}: {title}")
    axes[0, 0].get_legend().remove()
    return figure


def print_recoding_under_feedback() -> None:
    six, gains = nd.load("grossberg1976").protocol.patterns["F1.I"], (0, 1, 4, 16, 32, 64, 1024)
    print("Inputs recoded per pass, by learning rate and feedback", gains)
    for eta in (0.1, 0.2, 0.3, 0.5, 1, 2):
        runs = nd.sweep(
            "art1976",
            {"feedback": gains},
            parameters={"gain": 20, "eta": eta},
            patterns={"F1.I": six},
            protocol={"phases": [{"duration": 5}], "epochs": 200},
            progress=False,
        )
        tables = [winners(runs.sel(feedback=gain), "F2.y") for gain in gains]
        print(f"{eta:4}", *(f"{(table[-50:] != table[-51:-1]).sum() / 50:5.1f}" for table in tables))


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    save_small(plot.stored_patterns(nd.simulate("competitive_field")), "four-regimes.png")
    save_small(recoding_figure(), "recoding.png")
    save_small(plot.overview(nd.simulate("art1976"), ["F1.x", "F2.y"]), "resonance.png")
    alphabet = nd.simulate("art1")
    save_small(plot.search(alphabet), "art1-search.png")
    save_small(plot.templates(alphabet, "top_down"), "art1-templates.png")
    save_small(gap_figure(), "limits.png")
    print_recoding_under_feedback()


if __name__ == "__main__":
    main()
