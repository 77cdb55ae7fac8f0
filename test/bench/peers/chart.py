"""Draws the results as SVG: a panel of bars for each row, on a linear scale of its own that starts at zero."""

from collections.abc import Iterator
from html import escape

from peers.systems import ROWS, Results, show

COLUMNS = 2
MARGIN, GAP = 20, 24
NAME_WIDTH, BAR_WIDTH, VALUE_WIDTH = 92, 220, 84
PANEL_WIDTH = NAME_WIDTH + BAR_WIDTH + VALUE_WIDTH
LINE_HEIGHT = 21

# The chart brings its own paper, since an image cannot know the colour of its page.
PAPER, EDGE, INK, FAINT, OURS, THEIRS = "#ffffff", "#d0d7de", "#1f2328", "#656d76", "#0969da", "#9aa4af"


def text(x: float, y: float, words: str, colour: str = INK, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" fill="{colour}"{style}>{escape(words)}</text>'


def panel(row: str, results: Results) -> Iterator[str]:
    direction = "higher" if ROWS[row].higher_is_better else "lower"
    yield text(0, 14, ROWS[row].title, style=' font-weight="bold" font-size="13"')
    yield text(PANEL_WIDTH, 14, f"{direction} is better", FAINT, ' text-anchor="end"')
    yield f'<path d="M0 21.5h{PANEL_WIDTH}" stroke="{EDGE}"/>'
    longest = max(figures.get(row, 0) for figures in results.values()) or 1
    for line, (name, figures) in enumerate(results.items(), start=2):
        y = line * LINE_HEIGHT
        yield text(0, y, name)
        if row not in figures:
            yield text(NAME_WIDTH, y, show(row, figures), FAINT, ' font-style="italic"')
            continue
        width = max(BAR_WIDTH * figures[row] / longest, 1) if figures[row] else 0
        colour = OURS if name == "dsched" else THEIRS
        yield f'<rect x="{NAME_WIDTH}" y="{y - 11}" width="{width:.1f}" height="14" fill="{colour}"/>'
        yield text(NAME_WIDTH + width + 6, y, show(row, figures), OURS if name == "dsched" else INK)


def draw(results: Results) -> str:
    across, down = PANEL_WIDTH + GAP, (len(results) + 1) * LINE_HEIGHT + GAP
    width = 2 * MARGIN + COLUMNS * across - GAP
    height = MARGIN + -(-len(ROWS) // COLUMNS) * down
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        ' font-family="Helvetica, Arial, sans-serif" font-size="12">',
        f"<title>{escape(', '.join(results))} on the same workloads</title>",
        f'<rect x="0.5" y="0.5" width="{width - 1}" height="{height - 1}" rx="6" fill="{PAPER}" stroke="{EDGE}"/>',
    ]
    for n, row in enumerate(ROWS):
        x, y = MARGIN + n % COLUMNS * across, MARGIN + n // COLUMNS * down
        lines += [f'<g transform="translate({x} {y})">', *panel(row, results), "</g>"]
    return "\n".join([*lines, "</svg>", ""])
