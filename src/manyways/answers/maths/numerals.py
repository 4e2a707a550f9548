"""Numbers in words and in digits, as each country writes them, and their canonical form."""

import re
from collections.abc import Iterable
from decimal import Context, Decimal
from fractions import Fraction

_COUNTED = [*range(20), *range(20, 101, 10)]
"""The values of a language's counting words, in the order in which they are listed here."""
_ENGLISH_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
)
_ENGLISH = dict(zip(_ENGLISH_COUNTING.split(), _COUNTED, strict=False))
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}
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
    **{
        "千": 10**3,
        "万": 10**4,
        "萬": 10**4,
        "亿": 10**8,
        "億": 10**8,
        "천": 10**3,
        "만": 10**4,
        "억": 10**8,
    },
}
_COUNTING = (
    "cero uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince dieciséis "
    "diecisiete dieciocho diecinueve veinte treinta cuarenta cincuenta sesenta setenta ochenta noventa cien",
    "zéro un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize dix-sept "
    "dix-huit dix-neuf vingt trente quarante cinquante soixante septante quatre-vingt nonante cent",
    "null eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn sechzehn "
    "siebzehn achtzehn neunzehn zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig hundert",
    "zero um dois três quatro cinco seis sete oito nove dez onze doze treze catorze quinze dezesseis "
    "dezessete dezoito dezenove vinte trinta quarenta cinquenta sessenta setenta oitenta noventa cem",
    "zero uno due tre quattro cinque sei sette otto nove dieci undici dodici tredici quattordici quindici "
    "sedici diciassette diciotto diciannove venti trenta quaranta cinquanta sessanta settanta ottanta "
    "novanta cento",
    "ноль один два три четыре пять шесть семь восемь девять десять одиннадцать двенадцать тринадцать "
    "четырнадцать пятнадцать шестнадцать семнадцать восемнадцать девятнадцать двадцать тридцать сорок "
    "пятьдесят шестьдесят семьдесят восемьдесят девяносто сто",
)
_FOREIGN = {
    word: value
    for words in _COUNTING
    for word, value in zip(words.split(), _COUNTED, strict=True)
    if word != "null"  # far more often JSON than German
} | {"ein": 1, "veinti": 20, "quatre-vingts": 80, "cents": 100, "ciento": 100, "cientos": 100}
_FOREIGN |= dict.fromkeys(["mil", "mille", "mila", "tausend", "тысяча", "тысячи", "тысяч"], 1000)
_HUNDREDS = (
    "doscientos trescientos cuatrocientos quinientos seiscientos setecientos ochocientos novecientos",
    "duzentos trezentos quatrocentos quinhentos seiscentos setecentos oitocentos novecentos",
    "двести триста четыреста пятьсот шестьсот семьсот восемьсот девятьсот",
)
_FOREIGN |= {word: 100 * n for words in _HUNDREDS for n, word in enumerate(words.split(), 2)}
FOREIGN_MINUS = r"^ ?(?:minus|moins|menos|meno|минус) |[负負]|マイナス"
_HAN_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
_HAN_PLACES = {"十": 10, "百": 100, "千": 1000}

_SMALL = "|".join(_ENGLISH)
_LARGE = "dozen|hundred|thousand|million|billion|trillion"
_PHRASE = re.compile(
    rf"\b(?P<minus>(?:minus|negative) )?"
    r"(?<!\bno )(?<!\bthis )(?<!\bthat )(?<!\bwhich )(?!one of\b)"
    rf"(?P<half_of>half (?=a (?:{_LARGE})))?"
    rf"(?P<whole>(?:{_SMALL}|a(?= (?:{_LARGE})))\b"
    rf"(?:[ -](?:{_SMALL}|{_LARGE})\b"
    rf"|(?:(?<=hundred)|(?<=thousand)|(?<=illion))(?: and|,) (?:{_SMALL})\b){{0,20}})"
    rf"(?: point(?P<decimals>(?: (?:{_SMALL})\b){{1,9}})|(?P<half> and a half)"
    rf"|[ -](?P<part>{'|'.join(_PARTS)})s?\b)?"
)
_FOREIGN_WORD = re.compile(f"(?!und[^i])(?:{'|'.join(sorted(_FOREIGN, key=len, reverse=True))})")
_FOREIGN_PHRASE = re.compile(
    rf"\b{_FOREIGN_WORD.pattern}(?:(?:[ -](?:y|et|e)[ -]|und|[ -])?(?>{_FOREIGN_WORD.pattern})){{0,9}}\b"
)
_AMBIGUOUS = re.compile("un|uno|um|ein|один|once|due|seize|cents?|sei|elf|dos|otto|sept|mila?|nove")
"""Alone in a sentence, these are more often articles or words of another language."""
_HAN = re.compile(f"[{''.join(_HAN_DIGITS)}十百][{''.join(_HAN_DIGITS)}十百千万]{{0,15}}")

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


def spelled_in_other_languages(text: str) -> Fraction | None:
    """Return the value of the last number that is spelled in Chinese or in one of six European languages."""
    sign = -1 if re.match(FOREIGN_MINUS, text) else 1
    if numerals := [numeral for numeral in _HAN.findall(text) if numeral != "一" or len(text) <= 2]:
        return Fraction(sign * _han_value(numerals[-1]))
    text = text.lower()
    for phrase in reversed(_FOREIGN_PHRASE.findall(text)):
        if phrase == text or not _AMBIGUOUS.fullmatch(phrase):
            return sign * _total(_FOREIGN[word] for word in _FOREIGN_WORD.findall(phrase))
    return None


def _total(values: Iterable[int]) -> Fraction:
    """Add the words' values up, except that hundreds, thousands and so on multiply what precedes them."""
    total = group = 0
    for value in values:
        if value >= 1000:
            total, group = total + (group or 1) * value, 0
        elif value == 100:
            group = (group or 1) * value
        else:
            group += value
    return Fraction(total + group)


def _value(phrase: re.Match[str]) -> Fraction:
    words = re.findall("[a-z]+", phrase["whole"])
    value = _total(_ENGLISH.get(word) or SCALES.get(word, int(word == "a")) for word in words)
    if "dozen" in words:
        value *= 12
    if phrase["decimals"]:
        value += Fraction("0." + "".join(str(_ENGLISH[word]) for word in phrase["decimals"].split()))
    if phrase["half"]:
        value += Fraction(1, 2)
    if phrase["half_of"]:
        value /= 2
    if phrase["part"]:
        value /= _PARTS[phrase["part"]]
    return -value if phrase["minus"] else value


def _han_value(numeral: str) -> int:
    total = digit = 0
    for character in numeral:
        if character == "万":
            total, digit = (total + digit) * 10_000, 0
        elif character in _HAN_PLACES:
            total, digit = total + (digit or 1) * _HAN_PLACES[character], 0
        else:
            digit = 10 * digit + _HAN_DIGITS[character]
    return total + digit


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
