"""Numbers in English words and in digits, as each country writes them, and their canonical form."""

import re
from decimal import Context, Decimal
from fractions import Fraction

_ENGLISH_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
)
_ENGLISH = dict(zip(_ENGLISH_COUNTING.split(), [*range(20), *range(20, 100, 10)], strict=True))
SCALES = {
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
    **dict.fromkeys(["millions", "millionen", "millones", "millón", "milhões", "milioni", "млн"], 10**6),
    **dict.fromkeys(["milhão", "milione", "mio", "миллион", "миллиона", "миллионов"], 10**6),
    **dict.fromkeys(["milliard", "milliards", "milliarde", "milliarden", "mrd", "млрд", "bn"], 10**9),
    **{"lakh": 10**5, "lakhs": 10**5, "crore": 10**7, "crores": 10**7},
    **dict(zip("千万萬亿億천만억", (10**n for n in (3, 4, 4, 8, 8, 3, 4, 8)), strict=True)),
}

_SMALL = "|".join(_ENGLISH)
_LARGE = "dozen|hundred|thousand|million|billion|trillion"
_PHRASE = re.compile(
    rf"\b(?P<minus>(?:minus|negative) )?"
    r"(?<!\bno )(?<!\bthis )(?<!\bthat )(?<!\bwhich )(?<!\bpoint )(?!one of\b)"
    rf"(?P<whole>(?:{_SMALL}|a(?= (?:{_LARGE})))\b"
    rf"(?:[ -](?:{_SMALL}|{_LARGE})\b"
    rf"|(?:(?<=hundred)|(?<=thousand)|(?<=illion))(?: and|,) (?:{_SMALL})\b){{0,20}}+)"
    # Fractions and decimals in words are not read, so neither is their first word.
    r"(?<!half a dozen)(?![ -](?:point|and a|half|third|quarter|\w+ths?\b))"
)

_GROUPED = (
    r"[1-9]\d{0,2}(?:(?:,\d{3}){1,9}(?!\d)(?:\.\d+)?|(?:\.\d{3}){2,9}(?!\d)(?:,\d+)?|\.\d{3},\d+"
    r"|(?:[ '’\u00a0\u202f\u2009]\d{3}){1,9}(?![\d/]|-[a-z])(?:[.,]\d+)?"
    r"|(?:,\d\d){1,5},\d{3}(?!\d)(?:\.\d+)?)"
)
_UNSIGNED = rf"(?:{_GROUPED}|\d+(?:\.\d+|,\d+(?!,?\d))?|(?<![\w.])\.\d+)"
NUMERAL = re.compile(
    r"(?P<minus>(?<![A-Za-z\d)\]%-])-(?:[$€£¥₹] ?)?|\bnegative |^minus )?(?<![\d^])"
    r"(?:(?P<whole>\d{1,9}) (?:and )?(?=\d{1,3}/\d))?"
    rf"(?P<digits>{_UNSIGNED})"
    r"(?:[eE](?P<exponent>[-+]?\d{1,3})(?!\d)| ?[×x*·] ?10\^[{(]?(?P<power>[-+]?\d{1,3})(?!\d)[})]?"
    rf"|(?: / |/)(?P<divisor>{_UNSIGNED}))?"
    rf"(?: ?(?P<scale>(?ai:{'|'.join(SCALES)}))(?![A-Za-zа-я米克瓦卡큼]))?"
)

_MOST_DIGITS = 1_000
_FLOAT_DIGITS = 15
"""A decimal with this many significant digits has probably been through binary floating point."""
_TRUSTED_DIGITS = 12


def spelled_in_english(text: str) -> list[Fraction]:
    """Return the values of the text's spelled numbers, in order."""
    return [_value(phrase) for phrase in _PHRASE.finditer(text.lower())]


def _value(phrase: re.Match[str]) -> Fraction:
    """Add the words' values up, except that hundreds, thousands and so on multiply what precedes them."""
    words = re.findall("[a-z]+", phrase["whole"])
    total = group = 0
    for count in (_ENGLISH.get(word) or SCALES.get(word, int(word == "a")) for word in words):
        if count >= 1000:
            total, group = total + (group or 1) * count, 0
        else:
            group = (group or 1) * count if count == 100 else group + count
    value = Fraction(total + group) * (12 if "dozen" in words else 1)
    return -value if phrase["minus"] else value


def value_of(numeral: re.Match[str]) -> Fraction | None:
    """Return the value of a match of `NUMERAL`. None if it divides by zero or is absurdly long."""
    if len(numeral[0]) > _MOST_DIGITS:
        return None
    if numeral[0].isdecimal():  # the usual case, and arithmetic on fractions is slow
        return Fraction(int(numeral[0]))
    value = decimal_value(_with_decimal_point(numeral["digits"]))
    value *= Fraction(10) ** int(numeral["exponent"] or numeral["power"] or 0)
    if numeral["divisor"]:
        divisor = decimal_value(_with_decimal_point(numeral["divisor"]))
        if not divisor:
            return None
        value /= divisor
    value = (value + int(numeral["whole"] or 0)) * SCALES.get((numeral["scale"] or "").lower(), 1)
    return -value if numeral["minus"] else value


def decimal_value(digits: str) -> Fraction:
    """Return the number that a float stands for: 17.999999999999996 is 18, and 0.3333333333333333 is 1/3."""
    value = Fraction(Decimal(digits))
    whole, _, decimals = digits.partition(".")
    if not decimals.strip("0") or len((whole + decimals).lstrip("0")) < _FLOAT_DIGITS:
        return value
    simple = value.limit_denominator(10_000)
    if len(whole) <= 6 and abs(simple - value) <= value / 10 ** (_FLOAT_DIGITS - 1):
        return simple
    return rounded(value)


def rounded(value: Fraction, digits: int = _TRUSTED_DIGITS) -> Fraction:
    """Return the value to so many significant digits, but never to less than two decimal places."""
    if abs(value) >= 10 ** (digits - 2):
        return round(value, 2)
    return Fraction(Context(prec=digits).divide(value.numerator, value.denominator))


def written(value: Fraction) -> str:
    """Format a value as an integer or a decimal if that is exact, and otherwise as a fraction."""
    digits = Context(prec=value.numerator.bit_length() + value.denominator.bit_length())
    if pow(10, value.denominator.bit_length(), value.denominator):
        return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}"
    return f"{digits.divide(value.numerator, value.denominator):f}"


def _with_decimal_point(digits: str) -> str:
    digits = re.sub(r"[^\d.,]", "", digits)
    if re.fullmatch(r"[^0,.]\d{0,2}(?:,\d{2,3})*,\d{3}(?:\.\d+)?", digits):
        return digits.replace(",", "")
    if "," in digits or digits.count(".") > 1:
        return digits.replace(".", "").replace(",", ".")
    return digits
