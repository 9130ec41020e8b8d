"""A model's layers and projections as an SVG picture.

Layers stand in a row. Arrows to the right and loops run above it, and arrows to the left below, each in a
lane where it covers no other.
"""

from __future__ import annotations

from collections import defaultdict
from html import escape
from typing import NamedTuple

from neurodyn.model.model import Model

MOST_LAYERS, MOST_ARROWS = 16, 60
LETTER, GAP, BOX_HEIGHT, LANE, MARGIN, CORNER = 7, 36, 46, 26, 12, 7
FIXED, ADAPTIVE, DIRECT = "#333333", "#D55E00", "#888888"


class Arrow(NamedTuple):
    source: str
    target: str
    label: str
    colour: str


def arrows(model: Model) -> list[Arrow]:
    """The projections, and each pair of layers of which one reads the other's variables in its equations."""
    system = model.system
    found = [
        Arrow(c.source_layer, c.target_layer, key + " (learns)" * c.adaptive, (FIXED, ADAPTIVE)[c.adaptive])
        for key, c in system.connections.items()
    ]
    read: dict[tuple[str, str], set[str]] = defaultdict(set)
    for table in (system.derivatives, system.algebraic, system.delays, system.noise):
        for key, formula in table.items():
            for used in formula.tree.names.intersection(system.observable):
                if key in system.owner and used in system.owner and system.owner[used] != system.owner[key]:
                    read[system.owner[used], system.owner[key]].add(used.rpartition(".")[2])
    return found + [Arrow(*ends, ", ".join(sorted(names)), DIRECT) for ends, names in sorted(read.items())]


def _text(x: float, y: float, text: str, colour: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}" {style}>{escape(text)}</text>'


def _ports(links: list[Arrow], place: dict[str, int], boxes: dict[str, tuple[float, float]]) -> list[list[float]]:
    """Where each arrow leaves and arrives, ordered along a box's edge so that nested arrows do not cross."""
    waiting = defaultdict(list)
    for number, link in enumerate(links):
        for end, (own, other) in enumerate([link[:2], link[1::-1]]):
            reach = place[other] - place[own]
            rightward = reach > 0 if reach else bool(end)
            order = ((reach > 0) - (reach < 0), -reach, -number if rightward else number, end)
            order = order if reach else (0, end, order[2], end)
            waiting[own, place[link.source] > place[link.target]].append((order, number, end))
    ports = [[0.0, 0.0] for _ in links]
    for (layer, _), ends in waiting.items():
        left, width = boxes[layer]
        for rank, (_, number, end) in enumerate(sorted(ends), 1):
            ports[number][end] = left + width * rank / (len(ends) + 1)
    return ports


def _arrow(link: Arrow, start: float, end: float, side: int, lane: int) -> str:
    """`side` is -1 above the row of layers and 1 below it."""
    edge = side * BOX_HEIGHT / 2
    level = edge + side * LANE * (lane + 1)
    turn = min(CORNER, abs(end - start) / 2) * (1 if end > start else -1)
    bend, neck = level - side * CORNER, edge + side * 8
    path = f"M{start:.0f} {edge}V{bend}Q{start:.0f} {level} {start + turn:.0f} {level}"
    path += f"H{end - turn:.0f}Q{end:.0f} {level} {end:.0f} {bend}V{neck}"
    dashes = ' stroke-dasharray="4 3"' * (link.colour == DIRECT)
    halo = 'stroke="white" stroke-width="3" paint-order="stroke"'
    return (
        f'<path d="{path}" fill="none" stroke="{link.colour}" stroke-width="1.4"{dashes}/>'
        f'<path d="M{end:.0f} {edge}l-4 {side * 9}h8z" fill="{link.colour}"/>'
    ) + _text((start + end) / 2, level + (14 if side > 0 else -5), link.label, link.colour, halo)


def diagram(model: Model) -> str | None:
    """Dashed arrows are variables read without a projection. None if there is nothing or too much to see."""
    links = arrows(model)
    if not 0 < len(links) <= MOST_ARROWS or len(model.layers) > MOST_LAYERS:
        return None
    place = {key: number for number, key in enumerate(model.layers)}
    boxes, shapes, right = {}, [], 0.0
    for key in model.layers:
        about = str(model.setup.values.geometry[key])
        ends = sum((link.source, link.target).count(key) for link in links)
        width = max(LETTER * max(1.3 * len(key), len(about)) + 16, 22 * ends)
        boxes[key] = (right, width)
        shapes += [
            f'<rect x="{right:.0f}" y="{-BOX_HEIGHT / 2}" width="{width:.0f}" height="{BOX_HEIGHT}" rx="6" '
            'fill="#E8F1F8" stroke="#0072B2"/>',
            _text(right + width / 2, -3, key, "black", 'font-weight="bold" font-size="14"'),
            _text(right + width / 2, 14, about, "#444444"),
        ]
        right += width + GAP
    taken: dict[int, list[tuple[float, float, int]]] = {-1: [], 1: []}
    routes = zip(links, _ports(links, place, boxes), strict=True)
    for link, (start, end) in sorted(routes, key=lambda route: abs(route[1][1] - route[1][0])):
        side = 1 if place[link.source] > place[link.target] else -1
        half = max(abs(end - start), LETTER * len(link.label)) / 2 + 2
        low, high = (start + end) / 2 - half, (start + end) / 2 + half
        lane = 1 + max((lane for a, b, lane in taken[side] if a < high and low < b), default=-1)
        taken[side].append((low, high, lane))
        shapes.append(_arrow(link, start, end, side, lane))
    edges = [0, right - GAP, *(x for spans in taken.values() for span in spans for x in span[:2])]
    above, below = (
        BOX_HEIGHT / 2 + MARGIN + max((LANE * (lane + 1) + 10 for *_, lane in taken[side]), default=0)
        for side in (-1, 1)
    )
    x, width, height = min(edges) - MARGIN, max(edges) - min(edges) + 2 * MARGIN, above + below
    box = f"{x:.0f} {-above:.0f} {width:.0f} {height:.0f}"
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="{box}" '
        'font-family="sans-serif" font-size="12" text-anchor="middle">'
        f'<rect x="{x:.0f}" y="{-above:.0f}" {size} fill="white"/>{"".join(shapes)}</svg>'
    )
