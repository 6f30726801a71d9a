"""Any text as LaTeX that prints just that text, with pdfLaTeX and no package."""

import re
import unicodedata

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi".split()  # noqa: SIM905
_GREEK += "- pi rho varsigma sigma tau upsilon phi chi psi omega".split()  # noqa: SIM905
_MATH = {chr(ord("α") + place): f"\\{name}" for place, name in enumerate(_GREEK) if name != "-"}
_MATH |= {chr(ord("₀") + digit): f"{{}}_{digit}" for digit in range(10)}
_MATH |= {glyph: f"{{}}^{{{plain}}}" for glyph, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-", strict=True)}
_MATH |= {"ᾱ": r"\bar\alpha", "Δ": r"\Delta", "Σ": r"\Sigma", "⏎": r"\hookleftarrow", "†": r"\dagger", "−": "-"}
_MATH |= {"±": r"\pm", "×": r"\times", "·": r"\cdot", "≤": r"\le", "≥": r"\ge", "≈": r"\approx", "→": r"\to"}
_MATH |= {"≠": r"\ne", "∈": r"\in", "∉": r"\notin", "∞": r"\infty", "µ": r"\mu", "°": r"{}^\circ", "√": r"\surd"}
_MATH |= {"←": r"\leftarrow", "↔": r"\leftrightarrow", "↑": r"\uparrow", "↓": r"\downarrow", "⇒": r"\Rightarrow"}
_MATH |= {"∑": r"\sum", "∂": r"\partial", "∇": r"\nabla", "∝": r"\propto", "∼": r"\sim", "≡": r"\equiv", "‖": r"\|"}
_MATH |= {"∩": r"\cap", "∪": r"\cup", "⊂": r"\subset", "⊥": r"\perp", "÷": r"\div", "′": "{}'", "ℓ": r"\ell"}
_MATH |= {"⟨": r"\langle", "⟩": r"\rangle", "½": r"\frac12", "¼": r"\frac14", "¾": r"\frac34", "•": r"\bullet"}
_MATH |= {glyph: "\\" + _GREEK[ord(glyph) - ord("Α")].title() for glyph in "ΓΘΛΞΠΦΨΩ"}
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
