"""A table for a paper. It needs the booktabs package and nothing else, and compiles with pdfLaTeX."""

import re
import unicodedata

from op1lean_core.analysis.tables import TEXT, Grid, Table
from op1lean_core.report.text import filled, printed

_ROWS = 36
"""In one float, so that it fits a page."""
_LONG = 24
"""A column with longer text than this wraps."""
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi".split()  # noqa: SIM905
_GREEK += "- pi rho varsigma sigma tau upsilon phi chi psi omega".split()  # noqa: SIM905
_MATH = {chr(ord("α") + place): f"\\{name}" for place, name in enumerate(_GREEK) if name != "-"}
_MATH |= {chr(ord("₀") + digit): f"{{}}_{digit}" for digit in range(10)}
_MATH |= {glyph: f"{{}}^{{{plain}}}" for glyph, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-", strict=True)}
_MATH |= {"ᾱ": r"\bar\alpha", "Δ": r"\Delta", "Σ": r"\Sigma", "⏎": r"\hookleftarrow", "†": r"\dagger", "−": "-"}
_MATH |= {"±": r"\pm", "×": r"\times", "·": r"\cdot", "≤": r"\le", "≥": r"\ge", "≈": r"\approx", "→": r"\to"}
_MATH |= {character: character for character in "<>|"}
_ESCAPES = (
    {character: f"${command}$" for character, command in _MATH.items()}
    | {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*!?"}  # These would join their neighbours.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\`{}"}
    | {'"': r"\texttt{\char34}", "“": "``", "”": "{''}", "‘": "{`}", "’": "{'}", "–": "{--}", "—": "{---}"}
    | {"…": r"\dots{}", "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}", "ł": r"\l{}"}
)
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0308\u030a\u030c\u0327", "`'^~=\"rvc", strict=True))


def escaped(text: str) -> str:
    plain = "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))
    return re.sub(r"(?<![-'{])([-'])\1+", lambda run: "{}".join(run[0]), plain)  # No ligatures.


def _character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isprintable() and all(mark in _ACCENTS for mark in marks):
        return "".join(f"\\{_ACCENTS[mark]}{{" for mark in reversed(marks)) + letter + "}" * len(marks)
    return f"{{[}}U+{ord(character):04X}{{]}}"


def latex(table: Table, grid: Grid) -> str:
    grid = filled(grid)
    cells = [[printed(grid, row, column) for column in grid.header] for row in grid.rows]
    numeric = [grid.columns.get(column) is not TEXT for column in grid.header]
    long = [any(len(row[place]) > _LONG for row in cells) for place in range(len(numeric))]
    wrapped = f"p{{{min(0.4 / max(sum(long), 1), 0.3):.2f}\\linewidth}}"
    aligns = "".join("r" if number else wrapped if wraps else "l" for number, wraps in zip(numeric, long, strict=True))

    def line(row: list[str], numbers: list[bool]) -> str:
        signed = (cell.replace("-", "−") if number else cell for cell, number in zip(row, numbers, strict=True))
        return " & ".join(map(escaped, signed)) + r" \\"

    floats, size = [], _ROWS // 4 if any(long) else _ROWS
    for start in range(0, max(len(cells), 1), size):
        caption = f"{table.title}, continued." if start else f"{table.title}. {table.caption}"
        lines = [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{escaped(caption)}}}",
            *[rf"\label{{tab:{table.name}}}"] * (not start),
            rf"\begin{{tabular}}{{{aligns}}}",
            r"\toprule",
            line(grid.header, [False] * len(numeric)),
            r"\midrule",
            *(line(row, numeric) for row in cells[start : start + size]),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
        floats.append("\n".join(lines) + "\n")
    return "\\clearpage\n".join(floats)
