"""A summary as an HTML fragment."""

from __future__ import annotations

import html

from .grid import Column, Grid, Page, groups, mark_columns
from .lines import lines

# The last two stop notebooks from reading a label between dollar signs as maths.
CLASSES = "plsmodels-summary tex2jax_ignore mathjax_ignore"


def escape(text: str) -> str:
    """HTML that shows exactly this text."""
    return "<br>".join(html.escape(line) for line in lines(text))


def render(page: Page) -> str:
    """The page as one ``div``, which takes its looks from the page around it."""
    parts = [f'<div class="{CLASSES}">']
    if page.title:
        parts.append(f"<h3>{escape(page.title)}</h3>")
    if page.facts:
        parts.append(_paragraph("\n".join(page.facts)))
    for block in page.blocks:
        if block.title:
            parts.append(f"<h4>{escape(block.title)}</h4>")
        if block.grid:
            parts += _table(block.grid)
        parts += map(_paragraph, block.text)
    return "\n".join([*parts, "</div>"])


def _paragraph(text: str) -> str:
    return f'<p style="white-space:pre-wrap">{escape(text)}</p>'


def _table(grid: Grid) -> list[str]:
    values = grid.values + mark_columns(grid)
    columns = grid.labels + values
    head = [[_cell("th", column.header, column, "col") for column in columns]]
    if any(column.group for column in columns):
        head.insert(0, [_group_cell(run) for run in groups(columns)])
    body = [
        [_cell("th", column.cells[i], column, "row") for column in grid.labels]
        + [_cell("td", column.cells[i], column) for column in values]
        for i in range(len(grid.marks))
    ]
    return ["<table>", *_rows("thead", head), *_rows("tbody", body), "</table>"]


def _rows(tag: str, rows: list[list[str]]) -> list[str]:
    return [f"<{tag}>", *(f"<tr>{''.join(row)}</tr>" for row in rows), f"</{tag}>"]


def _cell(tag: str, text: str, column: Column, scope: str = "") -> str:
    side = "right" if column.is_numeric else "left"
    scoped = scope and f' scope="{scope}"'
    return f'<{tag}{scoped} style="text-align:{side}">{escape(text)}</{tag}>'


def _group_cell(run: list[Column]) -> str:
    text = escape(run[0].group)
    return f'<th colspan="{len(run)}" style="text-align:center">{text}</th>'
