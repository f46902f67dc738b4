"""A summary as a LaTeX fragment that needs only booktabs."""

from __future__ import annotations

from .grid import Column, Grid, Page, groups, mark_columns, split
from .latex_text import escape
from .lines import lines, width, wrap

# In characters of the article class at 10 pt: a line, a cell, the gap between cells.
LINE, CELL, GAP = 70, 22, 2.5


def render(page: Page) -> str:
    """The page as paragraphs and tabulars, in no floating environment."""
    parts = [_heading(page.title), *map(_paragraph, page.facts)]
    for block in page.blocks:
        parts += [r"\medskip", _heading(block.title)]
        if block.grid:
            parts += _tables(block.grid)
        parts += map(_paragraph, block.text)
    return "\n".join(filter(None, parts)) + "\n"


def _heading(text: str) -> str:
    return text and r"{\bfseries" + _paragraph(text) + r"}\nopagebreak"


def _paragraph(text: str) -> str:
    # The source is wrapped too: TeX cannot read a line as long as some formulas.
    return "\n".join(
        r"\noindent " + "\n".join(map(escape, wrap(line, LINE))) + r"\par"
        for line in lines(text)
    )


def _tables(grid: Grid) -> list[str]:
    marks = mark_columns(grid, arrow="\N{LEFTWARDS ARROW} ")
    parts = split(grid, lambda columns: _length(columns + marks) <= LINE)
    parts[-1] += marks
    return [_tabular(part) for part in parts]


def _length(columns: list[Column]) -> float:
    def longest(texts: list[str]) -> float:
        return GAP + max(width(line) for text in texts for line in wrap(text, CELL))

    return sum(
        max(longest([run[0].group]), sum(longest([c.header, *c.cells]) for c in run))
        for run in groups(columns)
    )


def _tabular(columns: list[Column]) -> str:
    sides = ["r" if column.is_numeric else "l" for column in columns]
    header, *body = (
        " & ".join(map(_cell, row, sides)) + r" \\"
        for row in zip(*([column.header, *column.cells] for column in columns))
    )
    return "\n".join(
        [
            r"\smallskip\noindent\begin{tabular}{" + "".join(sides) + "}",
            r"\toprule",
            *_group_rows(columns),
            header,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}\par\smallskip",
        ]
    )


def _group_rows(columns: list[Column]) -> list[str]:
    cells, rules, last = [], [], 0
    for run in groups(columns):
        first, last = last + 1, last + len(run)
        cells.append(rf"\multicolumn{{{len(run)}}}{{c}}{{{_cell(run[0].group, 'c')}}}")
        if run[0].group:
            rules.append(rf"\cmidrule(lr){{{first}-{last}}}")
    return [" & ".join(cells) + r" \\", " ".join(rules)] if rules else []


def _cell(text: str, side: str) -> str:
    stack = [escape(line) for line in wrap(text, CELL)]
    if len(stack) > 1:
        rows = r" \\ ".join(stack)
        return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{rows}\end{{tabular}}"
    if side == "r" and text[:1] == "-" and text[1:2].isdigit():
        return "$-$" + stack[0][1:]
    return stack[0]
