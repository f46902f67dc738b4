"""A summary as plain text of at most 79 columns."""

from __future__ import annotations

from dataclasses import replace

from .grid import Column, Grid, Page, groups, mark_columns, split
from .lines import lines, shorten, width, wrap

WIDTH = 79
GAP = "  "
# Two levels of row labels and one column of values still fit at this length.
SHORTEST_LABEL = 24
# The share of a cell's padding that goes before its text.
LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0


def render(page: Page) -> str:
    """The page, with a blank line between its blocks."""
    chunks = [_paragraphs([page.title, *page.facts])]
    for block in page.blocks:
        table = _table(block.grid) if block.grid else []
        chunks.append(_paragraphs([block.title]) + table + _paragraphs(block.text))
    return "\n\n".join(
        "\n".join(line.rstrip(" ") for line in chunk) for chunk in chunks if chunk
    )


def _paragraphs(texts: list[str]) -> list[str]:
    return [line for text in texts if text for line in wrap(text, WIDTH)]


def _table(grid: Grid) -> list[str]:
    grid = _shorten_to_fit(grid)
    *parts, last = split(grid, _fits)
    printed = []
    for part in parts:
        printed += _part(part, [""] * len(grid.marks)) + [""]
    return printed + _part(last, grid.marks)


def _shorten_to_fit(grid: Grid) -> Grid:
    """Keep labels as long as the width allows; split rather than make them tiny."""
    columns = grid.labels + grid.values + mark_columns(grid)
    natural = [_column_width(column) for column in columns]
    room = WIDTH - len(GAP) * (len(columns) - 1)
    limit = WIDTH
    while limit > SHORTEST_LABEL and sum(min(w, limit) for w in natural) > room:
        limit -= 1
    labels = [_shorten_column(column, limit, 0) for column in grid.labels]
    group_limit = WIDTH - _total_width(labels) - len(GAP)
    values = [_shorten_column(column, limit, group_limit) for column in grid.values]
    return Grid(labels, values, grid.marks)


def _shorten_column(column: Column, limit: int, group_limit: int) -> Column:
    def cut(text: str, limit: int) -> str:
        return "\n".join(shorten(line, limit) for line in lines(text))

    return replace(
        column,
        group=cut(column.group, group_limit),
        header=cut(column.header, limit),
        cells=[cut(cell, limit) for cell in column.cells],
    )


def _text_width(text: str) -> int:
    return max(map(width, lines(text)))


def _column_width(column: Column) -> int:
    return max(map(_text_width, [column.header, *column.cells]))


def _span(widths: list[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def _run_widths(run: list[Column]) -> list[int]:
    """The widths of one group's columns, stretched evenly to hold its header."""
    widths = [_column_width(column) for column in run]
    for _ in range(_text_width(run[0].group) - _span(widths)):
        widths[widths.index(min(widths))] += 1
    return widths


def _total_width(columns: list[Column]) -> int:
    return _span([each for run in groups(columns) for each in _run_widths(run)])


def _fits(columns: list[Column]) -> bool:
    return _total_width(columns) <= WIDTH


def _part(columns: list[Column], marks: list[str]) -> list[str]:
    runs = groups(columns)
    widths = [each for run in runs for each in _run_widths(run)]
    sides = [RIGHT if column.is_numeric else LEFT for column in columns]
    printed = []
    if any(column.group for column in columns):
        spans = [_span(_run_widths(run)) for run in runs]
        printed += _row([run[0].group for run in runs], spans, [CENTRE] * len(runs))
    printed += _row([column.header for column in columns], widths, sides)
    for i, mark in enumerate(marks):
        printed += _row([column.cells[i] for column in columns], widths, sides)
        if not mark:
            continue
        first, *rest = wrap("<- " + mark, WIDTH - len(GAP))
        if not rest and width(printed[-1] + GAP + first) <= WIDTH:
            printed[-1] += GAP + first
        else:
            printed += [GAP + line for line in [first, *rest]]
    return printed


def _row(cells: list[str], widths: list[int], sides: list[float]) -> list[str]:
    """One table row, which takes several lines if a cell does."""
    stacks = [cell.split("\n") for cell in cells]
    height = max(map(len, stacks))
    padded = [
        [_pad(line, size, side) for line in stack + [""] * (height - len(stack))]
        for stack, size, side in zip(stacks, widths, sides)
    ]
    return [GAP.join(line) for line in zip(*padded)]


def _pad(line: str, size: int, side: float) -> str:
    room = size - width(line)
    before = int(room * side)
    return " " * before + line + " " * (room - before)
