"""Text as ASCII LaTeX that pdflatex sets with no package and any font encoding."""

from __future__ import annotations

import re
import unicodedata


def _commands(chars: str, names: str, template: str) -> dict[str, str]:
    pairs = zip(chars, names.split(), strict=True)
    return {char: template % name for char, name in pairs}


_SIGNS = {
    **{char: "\\" + char for char in "&%$#_{}"},
    # Bare, these would be read as arguments of the preceding \\ or rule.
    **{char: "{" + char + "}" for char in "[]*"},
    **_commands(
        "\\^<>|`",
        "backslash asciicircum less greater bar asciigrave",
        r"\text%s{}",
    ),
    **_commands(
        "–—‘’“”…°‰©®™€£§",
        "endash emdash quoteleft quoteright quotedblleft quotedblright ellipsis "
        "degree perthousand copyright registered trademark euro sterling section",
        r"\text%s{}",
    ),
    **_commands("ßæÆœŒøØłŁı", "ss ae AE oe OE o O l L i", r"\%s{}"),
    **_commands(
        "αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
        "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi "
        "pi rho varsigma sigma tau upsilon varphi chi psi omega "
        "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega",
        r"$\%s$",
    ),
    **_commands(
        "±×÷·≤≥≠≈∞←→↑↓′√∆",
        "pm times div cdot leq geq neq approx infty leftarrow rightarrow uparrow "
        "downarrow prime surd Delta",
        r"$\%s$",
    ),
    # TeX has no commands for the Greek letters that look like Latin ones.
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo")),
    "~": r"$\sim$",
    '"': r"\texttt{\char34}",
    "\N{MINUS SIGN}": "$-$",
    "\N{FRACTION SLASH}": "/",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
    )
)
_SCRIPTS = {"<super>": r"\textsuperscript{%s}", "<sub>": r"\textsubscript{%s}"}


def escape(line: str) -> str:
    """LaTeX that shows this line; a character with no glyph shows its code point."""
    latex = "".join(map(_character, unicodedata.normalize("NFC", line)))
    latex = re.sub(r"([-',])(?=\1)", r"\1{}", latex)  # "--" must not become a dash
    return re.sub(" {2,}", r"\\quad{}", latex)


def _character(char: str) -> str:
    if char in _SIGNS:
        return _SIGNS[char]
    if char.isascii():
        return char
    # Unicode says how the rest are made: é of e and an accent, ² of 2, µ of mu.
    recipe = unicodedata.decomposition(char).split()
    kind = recipe.pop(0) if recipe and recipe[0].startswith("<") else ""
    parts = [chr(int(code, 16)) for code in recipe]
    if kind:
        return _SCRIPTS.get(kind, "%s") % "".join(map(_character, parts))
    if len(parts) == 2 and parts[1] in _ACCENTS:
        return rf"\{_ACCENTS[parts[1]]}{{{_character(parts[0])}}}"
    return f"{{[}}U+{ord(char):04X}{{]}}"
