"""The two prompt sets: `paper` follows the papers, and `compact` is for small models."""

from dataclasses import dataclass
from typing import Any, Literal

import dspy

from manyways.signatures import compact
from manyways.signatures.answer import FillInPlan
from manyways.signatures.generate_formats import GenerateFormats
from manyways.signatures.generate_modules import GenerateModules
from manyways.signatures.implement import IMPLEMENTED_FOR_ANOTHER_TASK, Implement
from manyways.signatures.refine import Refine, RefineInstructionFromMistakes, RefinePlanFromMistakes
from manyways.signatures.rewrite_instruction import RewriteInstruction
from manyways.signatures.score_answer import ScoreAnswer, VerifyAnswer

PromptSetName = Literal["paper", "compact"]


@dataclass(frozen=True, slots=True)
class Prompt:
    """One step's signature, with its demonstration and its reply cap on an embedded model, if it has them."""

    signature: Any
    demo: dspy.Example | None = None
    embedded_max_tokens: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class PromptSet:
    """A prompt for each step, and the sizes that go with them."""

    describe_task: Prompt | None
    """None where the teacher is shown the examples themselves."""
    generate_formats: Prompt
    rewrite_instruction: Prompt
    score_answer: Prompt
    verify_answer: Prompt
    generate_modules: Prompt
    implement: Prompt
    refine: Prompt
    refine_plan_from_mistakes: Prompt
    refine_instruction_from_mistakes: Prompt
    follow_plan: Prompt

    formats: int
    max_depth: int
    format_requests: int
    """How often the teacher may be asked for formats, while it has written too few."""
    least_formats: int
    least_modules: int
    """Asked for however few are needed, so that a larger compile reuses a smaller one's replies."""
    weak_teacher: bool
    """Whether to reject what copies a demonstration or is about one example, and then to ask once more."""

    @property
    def tries(self) -> int:
        """How often the teacher may be asked for one description, instruction or plan."""
        return 2 if self.weak_teacher else 1


PAPER = PromptSet(
    describe_task=None,
    generate_formats=Prompt(GenerateFormats),
    rewrite_instruction=Prompt(RewriteInstruction),
    score_answer=Prompt(ScoreAnswer),
    verify_answer=Prompt(VerifyAnswer, embedded_max_tokens=1),
    generate_modules=Prompt(GenerateModules),
    implement=Prompt(Implement, IMPLEMENTED_FOR_ANOTHER_TASK),
    refine=Prompt(Refine),
    refine_plan_from_mistakes=Prompt(RefinePlanFromMistakes),
    refine_instruction_from_mistakes=Prompt(RefineInstructionFromMistakes),
    follow_plan=Prompt(FillInPlan),
    formats=15,  # Format-Adapter's Table 5 has 14 to 43
    max_depth=4,  # Auto-Evolve's section 5.2 has 4 or 5
    format_requests=3,
    least_formats=15,
    least_modules=6,
    weak_teacher=False,
)

COMPACT = PromptSet(
    describe_task=Prompt(compact.DescribeTask, compact.DESCRIBE_DEMO, 100),
    generate_formats=Prompt(compact.CompactGenerateFormats),
    rewrite_instruction=Prompt(compact.CompactRewriteInstruction, compact.REWRITE_DEMO, 80),
    score_answer=Prompt(compact.CompactScoreAnswer, embedded_max_tokens=8),
    verify_answer=Prompt(VerifyAnswer.delete("task"), embedded_max_tokens=1),
    generate_modules=Prompt(compact.CompactGenerateModules, compact.GENERATE_MODULES_DEMO),
    implement=Prompt(compact.CompactImplement, compact.IMPLEMENT_DEMO),
    refine=Prompt(compact.CompactRefine, compact.REFINE_DEMO),
    refine_plan_from_mistakes=Prompt(compact.CompactRefinePlanFromMistakes),
    refine_instruction_from_mistakes=Prompt(RefineInstructionFromMistakes, embedded_max_tokens=200),
    follow_plan=Prompt(compact.FollowPlan),
    formats=6,
    max_depth=2,
    format_requests=3,
    least_formats=0,
    least_modules=compact.LEAST_MODULES,
    weak_teacher=True,
)

PROMPT_SETS: dict[PromptSetName, PromptSet] = {"paper": PAPER, "compact": COMPACT}
