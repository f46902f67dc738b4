"""A summary: text and tables that print, render in notebooks and export."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..errors import PlsError
from . import as_html, as_latex, as_markdown, as_text, json_values
from .grid import Block, Page, make_grid


@dataclass(eq=False)
class Section:
    """A table, paragraphs after it, or both. Every string is plain text.

    Parameters
    ----------
    name
        The table's key in `Summary.tables`.
    title
        The heading, if any.
    table
        Rows and columns may have two levels. The upper level of the columns, or
        the name of one-level columns, is shown as a header over its group.
    text
        Paragraphs shown after the table.
    formats
        A format spec such as ``".1f"`` per column label. Of a two-level label,
        the pair is looked up first, then the lower level, then the group. By
        default a column has one number of decimals, enough for four significant
        digits of its largest value and two of its smallest.
    marks
        A short remark per row label, shown as ``<- remark``.
    """

    name: str
    title: str = ""
    table: pd.DataFrame | None = None
    text: list[str] = field(default_factory=list)
    formats: dict[Any, str] = field(default_factory=dict)
    marks: dict[Any, str] = field(default_factory=dict)


class Summary:
    """A title, lines of facts, and sections.

    It prints in 79 columns, renders in notebooks, and exports to HTML, LaTeX and
    Markdown. `tables` holds the unrounded numbers.

    Examples
    --------
    >>> table = pd.DataFrame({"rmsep": [1.5432, 0.2571]}).rename_axis("ncomp")
    >>> Summary("Fit", ["Rows: 60"], [Section("cv", "", table, marks={1: "best"})])
    Fit
    Rows: 60
    <BLANKLINE>
    ncomp  rmsep
        0  1.543
        1  0.257  <- best
    """

    def __init__(self, title: str, facts: list[str], sections: list[Section]) -> None:
        self.title = title
        self.facts = list(facts)
        self.sections = list(sections)
        names = [each.name for each in self.sections if each.table is not None]
        for name in names:
            if names.count(name) > 1:
                raise PlsError(f"Two tables are named {name!r}. Rename one of them.")

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """A copy of each section's table, by name."""
        return {
            each.name: each.table.copy()
            for each in self.sections
            if each.table is not None
        }

    def __repr__(self) -> str:
        return as_text.render(self._page())

    def _repr_html_(self) -> str:
        return self.to_html()

    def to_html(self) -> str:
        """An HTML fragment."""
        return as_html.render(self._page())

    def to_latex(self) -> str:
        """A fragment for pdflatex, which needs only the booktabs package.

        Accented Latin letters, Greek letters and common symbols are typeset. Any
        other character, which pdflatex has no font for, appears as its code point.
        """
        return as_latex.render(self._page())

    def to_markdown(self) -> str:
        """GitHub-flavoured Markdown."""
        return as_markdown.render(self._page())

    def to_state(self) -> dict[str, Any]:
        """The content as plain JSON values, which `from_state` reads."""
        return {
            "title": self.title,
            "facts": list(self.facts),
            "sections": [_section_state(each) for each in self.sections],
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Summary:
        """Rebuild a summary from what `to_state` gave."""
        sections = [_section_from_state(each) for each in state["sections"]]
        return cls(state["title"], state["facts"], sections)

    def _page(self) -> Page:
        blocks = [
            Block(
                each.title, make_grid(each.table, each.formats, each.marks), each.text
            )
            for each in self.sections
        ]
        return Page(self.title, self.facts, blocks)


def _section_state(section: Section) -> dict[str, Any]:
    table = section.table
    return {
        "name": section.name,
        "title": section.title,
        "table": None if table is None else json_values.encode_table(table),
        "text": list(section.text),
        # Pairs, because a JSON object's keys can only be strings.
        "formats": json_values.encode(tuple(section.formats.items())),
        "marks": json_values.encode(tuple(section.marks.items())),
    }


def _section_from_state(state: dict[str, Any]) -> Section:
    table = state["table"]
    return Section(
        state["name"],
        state["title"],
        None if table is None else json_values.decode_table(table),
        list(state["text"]),
        dict(json_values.decode(state["formats"])),
        dict(json_values.decode(state["marks"])),
    )
