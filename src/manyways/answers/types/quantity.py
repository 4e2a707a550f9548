"""Values with a unit of measure, which the types `number`, `math` and `list` share.

Units tell `5 m` from `5 cm`. Counted things, such as apples, are no units.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import ClassVar

from manyways.answers.base import BaseAnswerType

# Each unit is its symbol, then its other spellings. A spelling may take a plural s.
_UNITS = (
    "mm millimeter millimetre 毫米, cm centimeter centimetre 厘米, dm decimeter decimetre, "
    "m meter metre 米, km kilometer kilometre 千米 公里, nm nanometer nanometre, "
    "µm μm micrometer micrometre micron, in inch inches, ft foot feet, yd yard, mi mile, acres acre, "
    "ha hectare, mg milligram, µg μg mcg microgram, g gram gramme 克, kg kilogram kilo 千克 公斤, "
    "tonnes tonne ton, oz ounce, lb pound, ml milliliter millilitre 毫升, cl centiliter centilitre, "
    "L liter litre 升, gal gallon, qt quart, pints pint, cups cup, ms millisecond, s sec second 秒, "
    "min minute 分钟, h hr hour 小时, days day 天, weeks week, months month, years year yr, mph, kph kmh, "
    "°C celsius, °F fahrenheit, kelvin, rad radian, N newton, kN kilonewton, J joule, kJ kilojoule, "
    "cal calorie, kcal kilocalorie, W watt, kW kilowatt, kWh, V volt, mV millivolt, kV kilovolt, "
    "amps amp ampere, mA milliamp milliampere, Ω ohm, Pa pascal, kPa kilopascal, atm, Hz hertz, "
    "kHz kilohertz, MHz megahertz, GHz gigahertz, mol mole, mmol millimole, bytes byte, kB kilobyte, "
    "MB megabyte, GB gigabyte, TB terabyte, dollars dollar usd, euros euro eur, cents cent"
)
_SYMBOLS = {
    spelling + plural: unit.split()[0]
    for unit in _UNITS.split(", ")
    for spelling in unit.lower().split()
    for plural in (("", "s") if len(spelling) > 1 else ("",))
}
_ALIASES = {"mph": "mi/h", "kph": "km/h"}
_POWERS = {"square": "2", "sq": "2", "squared": "2", "cubic": "3", "cubed": "3", "²": "2", "³": "3"}

_LATEX = re.compile(r"\\(?:text\w{0,2}|mathrm|mbox|operatorname)|\\[,;:! ]|[{}$*~]|\\[)\]]")
_DEGREES = re.compile(r"(?:\^ ?\\circ|°|degrees?) ?(?=[CF]\b|(?i:celsius|fahrenheit))(?P<scale>\w)\w*")
_FACTOR = r"(?:(square|sq|cubic)\.? )?(°?[^\W\d_²³]{1,12})(?:\^?([23²³])| (squared|cubed))?"
_UNIT = re.compile(rf"{_FACTOR}(?:(?: ?/ ?| per ){_FACTOR})?(?![\w'’-])")
_VALUE_END = re.compile(r"(?:[\d})π]|\\pi)(?=[^\d.,/)}])")
_LONGEST_QUANTITY = 80


class QuantityType(BaseAnswerType):
    """A value with an optional unit. Two units must agree, and a bare value matches any unit.

    No key can express that `5` matches both `5 m` and `5 cm`. So a key includes the unit only if the task's
    gold answers have `units`. Otherwise the value alone decides the grade, and units should not split the
    vote.
    """

    algebra: ClassVar[bool] = False
    """Whether a letter beside a number may be a variable."""

    def __init__(self, *, units: bool = False) -> None:
        self.units = units

    def key(self, answer: str | None) -> str | None:
        value = super().key(answer)
        unit = self.unit(answer) if value and self.units else None
        return f"{value} {unit}" if unit else value

    def matches(self, a: str | None, b: str | None) -> bool:
        value = super().key(a)
        return (
            value is not None and value == super().key(b) and len({self.unit(a), self.unit(b)} - {None}) < 2
        )

    def vote(self, answers: Iterable[str | None]) -> str | None:
        """Return the most frequent answer. A bare value votes with the most common unit of that value."""
        value_of = super().key
        ballots = [(value, self.unit(answer), answer) for answer in answers if (value := value_of(answer))]
        units: dict[str, Counter[str]] = defaultdict(Counter)
        for value, unit, _ in ballots:
            units[value].update([unit] if unit else [])
        usual = {value: max(counts, key=counts.__getitem__, default=None) for value, counts in units.items()}
        for winner, _ in Counter((value, unit or usual[value]) for value, unit, _ in ballots).most_common(1):
            # A bare value would not say which of several units won.
            spellings = [winner] if len(units[winner[0]]) > 1 else [winner, (winner[0], None)]
            won = (answer for value, unit, answer in ballots if (value, unit) in spellings)
            return min(won, key=lambda answer: len(str(answer)))
        return None

    def unit(self, answer: str | None) -> str | None:
        """Return the symbol of the unit that the answer ends in."""
        return split_unit(str(answer).strip(), algebra=self.algebra)[1]


def unit_at(text: str, *, whole: bool = False) -> str | None:
    """Return the symbol (`m^2`, `km/h`) of the unit that starts the text or, with `whole`, is all of it."""
    text = _DEGREES.sub(lambda found: "°" + found["scale"].upper(), _plain(text[:_LONGEST_QUANTITY]))
    found = _UNIT.fullmatch(text.rstrip(". ")) if whole else _UNIT.match(text)
    if not found or re.match(r"in \w", text):  # "5 in total"
        return None
    above, below = _symbol(*found.groups()[:4]), _symbol(*found.groups()[4:])
    return f"{above}/{below}" if above and below else above


def split_unit(answer: str, *, algebra: bool = False) -> tuple[str, str | None]:
    """Split an answer that ends in a unit into its value and the unit's symbol.

    In `algebra`, a letter that touches the value is a variable: `5m` is a product, and `5 m` a length.
    """
    for value in _VALUE_END.finditer(answer) if len(answer) <= _LONGEST_QUANTITY else ():
        rest = answer[value.end() :]
        if (unit := unit_at(rest, whole=True)) and not (algebra and _is_variable(answer, value.end())):
            return answer[: value.end()], unit
    return answer, None


def _is_variable(formula: str, start: int) -> bool:
    """Return whether the letter at `start` is a variable: it touches its factor, or ends a longer formula."""
    letter = re.match(r"( ?)[A-Za-z](?![A-Za-z/])", formula[start:])
    return letter is not None and not (letter[1] and re.fullmatch(r"[-$]{0,2}[\d.,/]+", formula[:start]))


def _plain(text: str) -> str:
    return re.sub(r" ?\^ ?", "^", " ".join(_LATEX.sub(" ", text).split()))


def _symbol(prefix: str | None, name: str | None, exponent: str | None, suffix: str | None) -> str | None:
    symbol = _SYMBOLS.get((name or "").lower())
    if symbol is None or (re.fullmatch("[A-Za-z]", name or "") and name not in (symbol, "l")):  # 5 M, 5 n
        return None
    power = prefix or exponent or suffix
    return _ALIASES.get(symbol, symbol) + (f"^{_POWERS.get(power, power)}" if power else "")
