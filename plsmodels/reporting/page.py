"""One HTML page that needs no other file, script or network."""

from __future__ import annotations

import base64
import io
import os
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .as_html import escape

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff;
  max-width: 68rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem } h3, h4 { margin: 1.2rem 0 .4rem }
h2 { font-size: 1.25rem; margin-top: 2.2rem; border-bottom: 1px solid #ccc }
p, li { max-width: 50rem }
.plsmodels-summary { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums;
  border-top: 2px solid #222; border-bottom: 2px solid #222; margin: .5rem 0 1rem }
thead { border-bottom: 1px solid #222 } tbody th { font-weight: normal }
th, td { padding: .15rem .7rem }
.figures { display: grid; gap: 1.5rem; margin-top: 1rem;
  grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr)) }
figure { margin: 0; break-inside: avoid } img { width: 100% }
figcaption { font-size: .85rem; color: #444 }
"""


class Document:
    """Every string is plain text, except what ``fragment`` is given."""

    def __init__(self, title: str, panel: tuple[float, float]) -> None:
        self._title, self._panel, self._figures = title, panel, 0
        self._parts = [f"<h1>{escape(title)}</h1>"]

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def items(self, texts: list[str]) -> None:
        self._parts += [
            "<ul>",
            *(f"<li>{escape(text)}</li>" for text in texts),
            "</ul>",
        ]

    def fragment(self, html: str) -> None:
        self._parts.append(html)

    def figures(self, drawings: list[tuple[Callable[[Any], None], str]]) -> None:
        """Each is what draws on a pair of axes, and its caption."""
        from matplotlib.figure import Figure

        self._parts.append('<div class="figures">')
        for draw, caption in drawings:
            # Without pyplot, a figure needs no display and is registered nowhere.
            figure, image = Figure(self._panel, layout="constrained"), io.BytesIO()
            draw(figure.subplots())
            figure.savefig(image, format="png", dpi=170, metadata={"Software": None})
            data = base64.b64encode(image.getvalue()).decode()
            self._figures += 1
            name = f"Figure {self._figures}"
            self._parts.append(
                f'<figure><img alt="{name}" src="data:image/png;base64,{data}">'
                f"<figcaption><b>{name}.</b> {escape(caption)}</figcaption></figure>"
            )
        self._parts.append("</div>")

    def write(self, path: Path) -> None:
        """A file already at ``path`` is replaced only by a complete page."""
        head = (
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{escape(' '.join(self._title.split()))}</title>"
            f"<style>{_STYLE}</style></head><body>"
        )
        draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            draft.write_text(
                "\n".join([head, *self._parts, "</body></html>\n"]), "utf-8"
            )
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)
