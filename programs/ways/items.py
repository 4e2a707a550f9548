"""The cells of an answer's items, each of which is voted on by itself."""

from manyways.answers import BaseAnswerType
from manyways.answers.types.items import ItemsType
from manyways.answers.types.record import FieldType
from manyways.core.cells import Cell
from manyways.core.usage import Usage

_FREE = Usage()


def item_cells(kind: BaseAnswerType, answer: str, confidence: float | None) -> dict[str, Cell] | None:
    """Return a cell for each item, or None if this type has no items. `confidence` is the reply's own.

    A label or a dict's entry votes by its key. A record votes that it is there, and by each field.
    """
    if (items := kind.items(answer)) is None:
        return None
    values = kind.values if isinstance(kind, FieldType) else kind

    def cell(text: str | None, key: str | None, fields: dict[str, Cell]) -> Cell:
        return Cell(
            "answered" if key else "abstained", text, key, _FREE, fields=fields, confidence=confidence
        )

    def item_cell(item: str) -> Cell:
        if not isinstance(values, ItemsType):
            return cell(item, values.key(item), {})
        answers = values.item.stated(item).items()
        fields = {name: cell(each, values.item.fields[name].key(each), {}) for name, each in answers}
        return cell(item, "present", fields)

    return {identity: item_cell(item) for identity, item in items.items()}
