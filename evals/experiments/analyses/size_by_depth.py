"""Format-set size against refine depth: the two papers' ways in plain votes, all from one table of cells."""

from collections.abc import Sequence

from manyways.core.text import counted
from manyways.evals.evaluate import Evaluation
from manyways.evals.experiments.tables import voted
from manyways.evals.table import Table


def votes(table: Table, formats: Sequence[str], plans: Sequence[str]) -> dict[str, Evaluation]:
    """Score the vote of the first 0, 1, ... formats, with no plan and with the plan of each depth.

    No label chooses among them, so each is a fair test. A tie goes to the earliest format. The later formats
    are also scored alone, which shows how much is due to their order.
    """
    sizes = {counted(size, "format") if size else "": formats[:size] for size in range(len(formats) + 1)}
    depths = {"": [], **{f"depth {depth}": [plan] for depth, plan in enumerate(plans)}}
    voters = {
        " + ".join(filter(None, (size, depth))): [*sizes[size], *depths[depth]]
        for depth in depths
        for size in sizes
        if size or depth
    }
    voters |= {f"format {number} alone": [name] for number, name in enumerate(formats[1:], 2)}
    return {label: voted(table, ways) for label, ways in voters.items()}
