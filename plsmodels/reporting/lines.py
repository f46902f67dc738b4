"""Measuring, shortening and wrapping text by the columns it takes on a terminal."""

from __future__ import annotations

import re
import unicodedata

ELLIPSIS = "..."


def lines(text: str) -> list[str]:
    """The text's own lines, with any other control character spelt out."""
    return [
        line if line.isprintable() else "".join(map(_visible, line))
        for line in re.split(r"\r\n|\r|\n", text)
    ]


def width(line: str) -> int:
    """Terminal columns: none for a combining accent, two for an East Asian sign."""
    if line.isascii():
        return len(line)
    return sum(
        1 + (unicodedata.east_asian_width(char) in "WF")
        for char in line
        if not unicodedata.combining(char)
    )


def shorten(line: str, limit: int) -> str:
    """Cut out the middle, since similar labels often differ only at the end."""
    if width(line) <= limit:
        return line
    room = limit - len(ELLIPSIS)
    tail = _head(line[::-1], room // 2)[::-1]
    return _head(line, room - width(tail)) + ELLIPSIS + tail


def wrap(text: str, limit: int) -> list[str]:
    """Break at spaces, and inside a word only if it is longer than a line."""
    wrapped = []
    for line in lines(text):
        start = 0
        # No line holds more signs than this, so a long formula wraps in linear time.
        while width(window := line[start : start + 4 * limit]) > limit:
            head = _head(window, limit)
            words = window[: len(head) + 1].rpartition(" ")[0].rstrip(" ")
            wrapped.append(words or head)
            start += len(wrapped[-1])
            while line.startswith(" ", start):
                start += 1
        wrapped.append(line[start:])
    return wrapped


def _visible(char: str) -> str:
    is_control = unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp")
    return repr(char)[1:-1] if is_control else char


def _head(line: str, limit: int) -> str:
    used = 0
    for position, char in enumerate(line):
        used += width(char)
        if used > limit:
            return line[:position]
    return line
