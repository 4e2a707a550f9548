"""Tree-of-Thought in two steps: sample plans and vote on them, then sample solutions and vote on those."""

import re
from collections.abc import Sequence
from typing import ClassVar

import dspy

from manyways.core.cells import Cell
from manyways.core.concurrency import gather
from manyways.core.task import Question
from manyways.core.thoughts import without_thoughts
from manyways.programs.task.inputs import whole_text
from manyways.programs.ways.base import Way
from manyways.programs.ways.calls import Calls, answering
from manyways.signatures.baselines.tree_of_thought import CarryOutPlan, PickCandidate, ProposePlan

CANDIDATES = 5
BALLOTS = 5
TEMPERATURE = 0.7

_LABEL = r"(?:candidate|choice|plan|solution|number|one)"
_BALLOT_FORMS = (
    rf"\bbest(?:\W+(?:{_LABEL}|is))*\W+(\d{{1,3}})(?![.,]?\d)",
    rf"\b{_LABEL}\W+(\d{{1,3}})\W+is (?:the )?(?:best|most)\b",
    rf"\A\W*(?:{_LABEL}\W+)?(\d{{1,3}})\W*\Z",
)


class TreeOfThought(Way):
    """Votes on sampled plans, then on sampled solutions that follow the winning plan."""

    kind: ClassVar[str] = "tree-of-thought"
    calls: ClassVar[float] = 2 * (CANDIDATES + BALLOTS)

    def build(self) -> None:
        self.propose = dspy.Predict(ProposePlan, temperature=TEMPERATURE, embedded_max_tokens=200)
        self.carry_out = answering(CarryOutPlan, self.task, temperature=TEMPERATURE)
        self.pick = dspy.Predict(PickCandidate, temperature=TEMPERATURE)

    async def answer(self, question: Question) -> Cell:
        calls, numbers = Calls(self, question), range(1, CANDIDATES + 1)
        # The task is an input, since a small model that is first told to solve the problem does just that.
        given = {"task": self.task.definition, "question": whole_text(self.task, question)}
        proposed = await gather(calls.text(self.propose, given, sample=n) for n in numbers)
        plans = [plan for plan in proposed if plan] or [""]
        if all(plan is None for plan in proposed) or (best := await self._elect(calls, given, plans)) is None:
            return calls.result(calls.failure)
        planned = {**given, "plan": plans[best]}
        solved = await gather(calls.answer(self.carry_out, planned, sample=n) for n in numbers)
        if not (answered := [cell for cell in solved if cell.key is not None]):
            return calls.no_answer(solved)
        solutions = [without_thoughts(cell.text).strip() for cell in answered]
        if (best := await self._elect(calls, given, solutions)) is None:
            return calls.result(calls.failure)
        return calls.chosen(answered[best], solved)

    async def _elect(self, calls: Calls, given: dict[str, str], candidates: Sequence[str]) -> int | None:
        """Return the place of the most voted candidate, the earliest of equals. None if all calls fail."""
        if len(candidates) == 1:
            return 0
        listing = "\n\n".join(f"Candidate {number}:\n{text}" for number, text in enumerate(candidates, 1))
        shown = {**given, "candidates": listing}
        ballots = await gather(calls.text(self.pick, shown, sample=n) for n in range(1, BALLOTS + 1))
        if all(ballot is None for ballot in ballots):
            return None
        votes = [read_ballot(ballot) for ballot in ballots if ballot]
        return max(range(len(candidates)), key=lambda place: votes.count(place + 1))


def read_ballot(text: str) -> int | None:
    """Return the number that a ballot gives last as the best."""
    for form in _BALLOT_FORMS:
        if found := re.findall(form, text, re.IGNORECASE):
            return int(found[-1])
    return None
