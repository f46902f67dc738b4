"""One HTML page that needs no other file, script or network."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from .as_html import escape
from .files import replacing
from .plots.style import PANEL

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


def _png(draw: Callable[[Axes], None]) -> bytes:
    # Without pyplot, a figure needs no display and is registered nowhere.
    figure, image = Figure(PANEL, dpi=170, layout="constrained"), io.BytesIO()
    draw(figure.subplots())
    # Laid out here, since savefig would draw the figure an extra time to do it.
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)
    figure.savefig(image, format="png", dpi="figure", metadata={"Software": None})
    return image.getvalue()


class Document:
    """Every string is plain text, except what ``fragment`` is given."""

    def __init__(self, title: str) -> None:
        self._title, self._figures = title, 0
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

    def figures(self, drawings: list[tuple[Callable[[Axes], None], str]]) -> None:
        """Each is what draws on a pair of axes, and its caption."""
        self._parts.append('<div class="figures">')
        for draw, caption in drawings:
            data = base64.b64encode(_png(draw)).decode()
            self._figures += 1
            name = f"Figure {self._figures}"
            self._parts.append(
                f'<figure><img alt="{name}" src="data:image/png;base64,{data}">'
                f"<figcaption><b>{name}.</b> {escape(caption)}</figcaption></figure>"
            )
        self._parts.append("</div>")

    def write(self, path: Path) -> None:
        head = (
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{escape(' '.join(self._title.split()))}</title>"
            f"<style>{_STYLE}</style></head><body>"
        )
        with replacing(path) as file:
            file.write("\n".join([head, *self._parts, "</body></html>\n"]).encode())
