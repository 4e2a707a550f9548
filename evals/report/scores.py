"""The scores on the test questions, in one form, whether a program file or a comparison holds them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from manyways.core.intervals import PairedGain
from manyways.core.text import counted
from manyways.core.text_table import TextTable
from manyways.evals.comparison import Comparison, ranked
from manyways.evals.report.tables import NAMES, comparison_table, evidence_table
from manyways.evals.verdict import BASELINES
from manyways.programs.baselines.voting import FEWEST_SAMPLES
from manyways.programs.evidence import SELF_CONSISTENCY, Evidence, Measured


@dataclass(frozen=True, slots=True)
class Scores:
    """What the page's verdict, tiles, chart and first table show."""

    verdict: str
    table: TextTable
    methods: Sequence[Measured]
    """In the order of the table's rows, by the names that the page shows."""
    lead: int
    """The position of the method that the verdict is about."""
    baselines: Sequence[str]
    gains: Mapping[str, PairedGain]
    """The lead's gain over its baselines, by the words that name each."""

    @classmethod
    def of_evidence(cls, evidence: Evidence | None) -> Self | None:
        if not (evidence and evidence.methods):
            return None
        names, verdict = dict(NAMES), evidence.verdict
        words = dict(BASELINES)
        vote = next((each for each in evidence.methods if each.name == SELF_CONSISTENCY), None)
        if vote and not evidence.fingerprint and round(vote.calls) < FEWEST_SAMPLES:
            # The first release called even two samples Self-Consistency, though they make no vote.
            names[vote.name] = words[vote.name] = (
                f"{counted(round(vote.calls), 'sample')} of chain of thought"
            )
            verdict = re.sub(r"Self-Consistency( at equal \w+)?", words[vote.name], verdict)
        methods = [
            each.model_copy(update={"name": names.get(each.name, each.name)}) for each in evidence.methods
        ]
        suffix = ", at equal precision" if evidence.equal_precision else ""
        gains = {words.get(name, name) + suffix: gain for name, gain in evidence.gains.items()}
        return cls(
            verdict, evidence_table(evidence, names), methods, 0, [each.name for each in methods[1:]], gains
        )

    @classmethod
    def of_comparison(cls, comparison: Comparison | None, *, has_program: bool) -> Self | None:
        """Lead with the best entry. With `has_program`, lead with the first: the others are its baselines."""
        if comparison is None:
            return None
        entries, results = comparison.entries, comparison.evaluations
        labels = list(results)
        lead = entries[0] if has_program else (ranked(entries) or entries)[0]
        baselines = labels[1:] if has_program else [entry.against for entry in entries if entry.against]
        against = baselines if has_program else [label for label in labels if label == lead.against]
        gains = {label: gain for label in against if (gain := lead.evaluation.gain_over(results[label]))}
        methods = [result.measured(label) for label, result in results.items()]
        table = comparison_table(comparison)
        return cls(comparison.verdict, table, methods, labels.index(lead.label), baselines, gains)
