"""Normalises formulas written in LaTeX, Unicode or Python to one notation."""

import re

from manyways.answers.maths.numerals import SCALES
from manyways.answers.replies.markup import plain

_SYMBOLS = str.maketrans(
    {
        **dict.fromkeys("−–", "-"),
        **dict.fromkeys("×·⋅", "*"),
        **dict.fromkeys("~\u00a0\n\t", " "),
        **{
            "÷": "/",
            "π": r"\pi ",
            "∞": r"\infty ",
            "√": r"\sqrt ",
            "∛": r"\sqrt[3]",
            "±": r"\pm ",
            "∓": r"\mp ",
            "θ": r"\theta ",
        },
        **{"∪": r"\cup ", "∈": r"\in ", "∅": r"\{\}", "ℝ": r"\mathbb{R}", "⟨": "(", "⟩": ")"},
        **{"½": r"\frac12", "⅓": r"\frac13", "⅔": r"\frac23", "¼": r"\frac14", "¾": r"\frac34"},
        **dict.fromkeys("$€£¥₹", ""),
    }
)
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_RAISED_RUN = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+")
_UNIT_IN_TEXT = re.compile(
    r"(?<=[\d})a-z])(?: |\\[, ;]){0,3}\\(?:text|textrm|mbox|mathrm)"
    r"\{(?! ?(?:or|and|[ie]|[ap]\.?m\.?) ?\}| ?(?:thousand|[a-z]{1,2}illion))[A-Za-z ./]{1,40}\}"
    r"(?:\^\{?\d\}?)?(?=[ $.]{0,4}$)"
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\\\\(?=[a-z]{2})", r"\\"),
        (r"(?<=\d)(?:,\\! ?| ?\{, ?\}|\\,| )(?=\d{3}(?![\d/]))", ""),
        (r"\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-z])|\\!|\\?%|\\(?=\$)", ""),
        (r"(?<!\\)\\[,;: ]|\\q?quad", " "),
        (r"^\([A-E]\) {1,3}(?=[\d\\])|(?<=\d)\^?\{?(?:st|nd|rd|th)\}?$", ""),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\\[dt]binom", r"\\binom"),
        (r"\{(\w{1,9}) ?\\choose ?(\w{1,9})\}", r"\\binom{\1}{\2}"),
        (r"\^ ?(?:\\circ|\{\\circ\})|\\degree| degrees?\b", "°"),
        (r"\\(?:cdot|times|ast)(?![a-z])", "*"),
        (r"\\div(?![a-z])", "/"),
        (r"\\le(?:q|qslant)?(?![a-z])|<=", "≤"),
        (r"\\ge(?:q|qslant)?(?![a-z])|>=", "≥"),
        (r"\\neq?(?![a-z])|\\not ?=", "≠"),
        (r"^\\\{ ?[a-z] ?(?:\\in ?\\mathbb\{R\} ?)?(?:\||:|\\mid)(.{1,200})\\\}$", r"\1"),
        (r"^\\mathbb\{R\} ?(?:\\setminus|\\backslash|-) ?\\\{([^,]{1,99})\\\}$", r"x≠\1"),
        (r"\\lt(?![a-z])", "<"),
        (r"\\gt(?![a-z])", ">"),
        (r"\\approx", "≈"),
        (r"\\[lr]?vert", "|"),
        (r"\\langle", "("),
        (r"\\rangle", ")"),
        (r"\\(?:emptyset|varnothing)", r"\\{\\}"),
        (r"\\mathbb\{R\}|^all real numbers$", r"(-\\infty,\\infty)"),
        (r"(?<=[)\]]) ?U ?(?=[(\[])", r"\\cup"),
        (r"\b(?:math|sympy|sp|np)\.(?=[a-z])", ""),
        (r"(?<![\\A-Za-z])(?:oo|inf|infinity)\b", r"\\infty"),
        (r"(?<![\\A-Za-z])(sqrt|pi|(?:arc)?(?:sin|cos|tan)|cot|sec|csc|log|ln|exp)(?![a-z])", r"\\\1"),
        (r"(?<![A-Za-z])I(?![A-Za-z])|(?<=\d)j\b", "i"),
        (r"\b(?:Fraction|Rational)\((-?\d{1,99}), ?(\d{1,99})\)", r"\1/\2"),
        (r"^\\boxed(?:\{(.{1,600})\}$| )", r"\1"),
        (r"^Matrix\((.{1,500})\)$", r"\1"),
        (r"(?<=\d)\{,\}(?=\d)", "."),
        (r"^Eq\((\w{1,9}), (.{1,500})\)$", r"\1=\2"),
        *(
            (rf"(?<=\d) {{0,2}}{scale}\b", f"*{SCALES[scale]}")
            for scale in ("thousand", "million", "billion", "trillion")
        ),
        (r"(?<=[\d)]) squared$", "^2"),
        (r"(?<=[\d)]) cubed$", "^3"),
        (r"(?<=\d) (?:km/h|m/s|ft/s)(?:\^\{?2\}?)?$", ""),
        (r",? {1,9}(?:or|and) |(?<=[\d)])(?:or|and)(?=[\d(]|[A-Za-z][=(])", ","),
        (r"^(-?[\dA-F]{1,60})_(?:\d{1,2}|\{\d{1,2}\})$", r"\1"),
        (
            r"(?<=[\d})]) (?:(?:square|cubic|sq\.?) )?(?:[a-z]{3,20}|[ck]m|mm|kg|ft|in|ml)(?:\^\{?[23]\}?)?$",
            "",
        ),
    ]
]


def with_carets(text: str) -> str:
    """Rewrite superscript digits as LaTeX exponents."""
    return _RAISED_RUN.sub(lambda raised: f"^{{{raised[0].translate(_RAISED)}}}", text)


def normalised(answer: str) -> str:
    """Return the answer without its delimiters, spacing, sizes, units and base."""
    text = with_carets(re.sub(r"(?<=[\w)]) ?\*\* ?(?=[\w(-])", "^", answer))
    text = plain(_UNIT_IN_TEXT.sub("", text)).replace(r"\$", "").translate(_SYMBOLS).strip()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()
