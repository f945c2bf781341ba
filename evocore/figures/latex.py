"""Any text as LaTeX that pdflatex compiles with no package.

pylatexenc would need amssymb and font encodings that a user's document may not load.
"""

import re
import unicodedata
from itertools import groupby


def _pairs(signs: str, commands: str, form: str) -> dict[str, str]:
    return {sign: form % name for sign, name in zip(signs, commands.split(), strict=True)}


_SIGNS = (
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*`"}
    | _pairs(
        "\\~^<>|–—‘’“”¡¿",
        "textbackslash textasciitilde textasciicircum textless textgreater textbar textendash "
        "textemdash textquoteleft textquoteright textquotedblleft textquotedblright "
        "textexclamdown textquestiondown",
        r"\%s{}",
    )
    | _pairs("ßæÆœŒøØłŁı…", "ss ae AE oe OE o O l L i dots", r"\%s{}")
    | _pairs(
        "αβγδεζηθικλμµνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
        "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu mu nu xi pi rho "
        "varsigma sigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma "
        "Upsilon Phi Psi Omega",
        r"$\%s$",
    )
    | _pairs(
        "×÷±·≈≠≤≥∞√∈→←↑↓",
        "times div pm cdot approx neq leq geq infty surd in rightarrow leftarrow uparrow downarrow",
        r"$\%s$",
    )
    | _pairs("−°⁰¹²³⁴⁵⁶⁷⁸⁹", r"- ^\circ ^0 ^1 ^2 ^3 ^4 ^5 ^6 ^7 ^8 ^9", "$%s$")
    | _pairs("₀₁₂₃₄₅₆₇₈₉", "0 1 2 3 4 5 6 7 8 9", "$_%s$")
    | {'"': r"\texttt{\char34}", "\N{NO-BREAK SPACE}": "~", "\t": " "}
)
_ACCENTS = _pairs(
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
    "` ' ^ ~ = u . \" r H v d c",
    r"\%s",
)


def escape(text: str) -> str:
    """A script that pdflatex has no font for is set as code points; XeTeX and LuaTeX keep it."""
    parts = []
    for known, run in groupby(unicodedata.normalize("NFC", text), lambda it: bool(_command(it))):
        signs = "".join(run)
        if known:
            parts.append(re.sub("-(?=-)", "-{}", "".join(map(_command, signs))))
        else:
            codes = "".join(f"{{[U+{ord(sign):04X}]}}" for sign in signs)
            either = rf"\ifdefined\Umathcode {signs}\else{codes}\fi{{}}"
            parts.append(either if signs.isprintable() else codes)
    return "".join(parts)


def _command(sign: str) -> str:
    if sign in _SIGNS or " " <= sign <= "~":
        return _SIGNS.get(sign, sign)
    parts = unicodedata.normalize("NFD", sign)
    letter, mark = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and mark in _ACCENTS:
        return f"{_ACCENTS[mark]}{{{letter}}}"
    return ""
