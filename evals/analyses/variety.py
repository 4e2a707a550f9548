"""What several formats give that repeats of one do not."""

from collections.abc import Mapping, Sequence

from manyways.evals.analyses.marks import FIGURES, Marks, figures, gain, mean, versus
from manyways.evals.analyses.selection import Categories, adapted
from manyways.evals.analyses.sheet import Sheet
from manyways.evals.analyses.table import ResultTable, Value
from manyways.evals.compare import COT, SELF_CONSISTENCY


def gain_by_category(sheet: Sheet, categories: Categories, self_consistency: Marks) -> ResultTable:
    """Figure 5: Format-Adapter with one category's formats to choose from."""
    rows = {
        SELF_CONSISTENCY: self_consistency,
        **{f"{category} ({len(ways)})": adapted(sheet, ways) for category, ways in categories.items()},
        f"all categories ({len(sheet.ways)})": adapted(sheet),
    }
    return versus("Gain by category", "Category (formats)", rows, SELF_CONSISTENCY)


def gain_by_format_count(sheet: Sheet, cot: Marks) -> ResultTable:
    """Figure 6."""
    counts = range(1, len(sheet.ways) + 1)
    rows = {COT: cot, **{str(count): adapted(sheet, sheet.ways[:count]) for count in counts}}
    note = "Format-Adapter chooses among so many formats, taken in the order in which they were proposed."
    return versus("Gain by number of formats", "Formats", rows, COT, note)


def distinct_answers(sheets: Mapping[str, Sheet]) -> ResultTable:
    """Table 8."""
    rows = tuple(
        (label, len(sheet.ways), mean(len(row.seen.ways_by_answer()) for row in sheet.rows))
        for label, sheet in sheets.items()
    )
    return ResultTable("Distinct answers per question", ("Replies of", "Replies", "Distinct answers"), rows)


def repeated_sampling(sheet: Sheet, cot: Sequence[str], formats: Sequence[Sequence[str]]) -> ResultTable:
    """Figure 8. `cot` names the samples of chain of thought, and `formats` those of each selected format."""
    rows: list[tuple[Value, ...]] = []
    for count in range(1, len(cot) + 1):
        single = sheet.vote(cot[:count])
        several = sheet.vote([samples[place] for place in range(count) for samples in formats])
        rows += [
            (COT, count, *figures(single), None),
            ("selected formats", count, *figures(several), gain(several, single)),
        ]
    columns = ("Ways", "Samples of each", *FIGURES, f"Gain over {COT}")
    return ResultTable("Repeated sampling", columns, tuple(rows))
