"""Tree-of-Thought in two steps: sample plans and vote on them, then sample solutions and vote on those."""

import re
from collections.abc import Sequence

from manyways.core.concurrency import gather
from manyways.core.task import Question, Task
from manyways.core.thoughts import without_thoughts
from manyways.programs.baselines.calls import QuestionCalls, answering
from manyways.programs.lm.roles import Roles
from manyways.programs.lm.step import Step
from manyways.programs.policies.base import Decision
from manyways.programs.reasoner import Reasoner
from manyways.programs.ways.prompt import WayOptions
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


class TreeOfThought(Reasoner):
    """Votes on sampled plans, then on sampled solutions that follow the winning plan."""

    def __init__(self, task: Task, roles: Roles, options: WayOptions) -> None:
        super().__init__(task, roles)
        # Under a label, since a small model that is first told to solve the problem does just that.
        standing = {"task": task.definition}
        self.propose = Step(
            ProposePlan, roles, standing=standing, temperature=TEMPERATURE, embedded_max_tokens=200
        )
        self.carry_out = answering(
            CarryOutPlan, task, roles, temperature=TEMPERATURE, max_tokens=options.max_tokens
        )
        self.pick = Step(PickCandidate, roles, standing=standing, temperature=TEMPERATURE)

    async def solve(self, question: Question) -> Decision:
        calls, numbers = QuestionCalls(self.task, question), range(1, CANDIDATES + 1)
        proposed = await gather(calls.text(self.propose, sample=number) for number in numbers)
        if all(plan is None for plan in proposed):
            return calls.give_up("plans", {}, batches=1)
        plans = [plan for plan in proposed if plan] or [""]
        if (best := await self._elect(calls, plans)) is None:
            return calls.give_up("votes", {}, batches=2)

        solved = await gather(calls.answer(self.carry_out, sample=n, plan=plans[best]) for n in numbers)
        cells = {f"solution {number}": cell for number, cell in zip(numbers, solved, strict=True)}
        running = [name for name, cell in cells.items() if cell.key is not None]
        if not running:
            return calls.decide(cells, [], batches=3)
        solutions = [without_thoughts(cells[name].text).strip() for name in running]
        if (best := await self._elect(calls, solutions)) is None:
            return calls.give_up("votes", cells, batches=4)
        winner = running.pop(best)
        agreeing = [name for name in running if cells[name].key == cells[winner].key]
        return calls.decide(cells, [winner, *agreeing], batches=4)

    async def _elect(self, calls: QuestionCalls, candidates: Sequence[str]) -> int | None:
        """Return the place of the most voted candidate, the earliest of equals. None if all calls fail."""
        if len(candidates) == 1:
            return 0
        listing = "\n\n".join(f"Candidate {number}:\n{text}" for number, text in enumerate(candidates, 1))
        ballots = await gather(
            calls.text(self.pick, sample=n, candidates=listing) for n in range(1, BALLOTS + 1)
        )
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


async def build(task: Task, roles: Roles, options: WayOptions, _: Sequence[Question]) -> TreeOfThought:
    return TreeOfThought(task, roles, options)
