"""A summary as GitHub-flavoured Markdown."""

from __future__ import annotations

import html
import re

from .grid import Column, Grid, Page, mark_columns
from .lines import lines, width

_INLINE_MARKUP = re.compile(r"[\\`*_\[\]|$~^#]")
_LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?=[ -]|$)")


def escape(text: str) -> str:
    """Inline Markdown that shows exactly this text."""
    return "<br>".join(
        _INLINE_MARKUP.sub(r"\\\g<0>", html.escape(line, quote=False))
        for line in lines(text)
    )


def render(page: Page) -> str:
    """The page, with its facts as a list."""
    parts = [
        _heading("###", page.title),
        "\n".join("- " + _paragraph(fact) for fact in page.facts),
    ]
    for block in page.blocks:
        parts.append(_heading("####", block.title))
        if block.grid:
            parts.append(_table(block.grid))
        parts += map(_paragraph, block.text)
    return "\n\n".join(filter(None, parts)) + "\n"


def _heading(level: str, text: str) -> str:
    return text and f"{level} {escape(text)}"


def _paragraph(text: str) -> str:
    # An indent would start a code block, and "1." or "-" a list.
    return _LIST_MARKER.sub(r"\1\\\2", escape(text).lstrip(" "))


def _table(grid: Grid) -> str:
    columns = map(_column, grid.labels + grid.values + mark_columns(grid))
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns))


def _column(column: Column) -> list[str]:
    # Markdown has one header row, so each column repeats its group.
    header = f"{column.group}: {column.header}" if column.group else column.header
    cells = [escape(text) for text in [header, *column.cells]]
    size = max(4, *map(width, cells))
    if column.is_numeric:
        first, *rest = (cell.rjust(size) for cell in cells)
        return [first, ":".rjust(size, "-"), *rest]
    first, *rest = (cell.ljust(size) for cell in cells)
    return [first, ":".ljust(size, "-"), *rest]
