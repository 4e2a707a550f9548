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
class StepPrompt:
    """One step's signature, with any demo, and any `max_tokens` that applies on an embedded model."""

    signature: Any
    demo: dspy.Example | None = None
    embedded_max_tokens: int | None = None

    def predictor(self) -> dspy.Predict:
        """Return a new predictor for the step."""
        predictor = dspy.Predict(
            self.signature, temperature=0.0, embedded_max_tokens=self.embedded_max_tokens
        )
        predictor.demos = [self.demo] if self.demo else []
        return predictor


@dataclass(frozen=True, slots=True, kw_only=True)
class PromptSet:
    """A prompt for each step, and the sizes that go with them."""

    describe_task: StepPrompt | None
    """None where the teacher is shown the examples themselves."""
    generate_formats: StepPrompt
    rewrite_instruction: StepPrompt
    score_answer: StepPrompt
    verify_answer: StepPrompt
    generate_modules: StepPrompt
    implement: StepPrompt
    refine: StepPrompt
    refine_plan_from_mistakes: StepPrompt
    refine_instruction_from_mistakes: StepPrompt
    follow_plan: StepPrompt

    formats: int
    max_depth: int
    format_requests: int
    """How often the teacher may be asked for formats, while it has written too few."""
    least_formats: int
    least_modules: int
    """The fewest to ask for, so that compiles of different sizes share the teacher's stored replies."""
    weak_teacher: bool
    """Whether to reject what copies a demonstration or is about one example, and then to ask once more."""

    @property
    def tries(self) -> int:
        """How often the teacher may be asked for one description, instruction or plan."""
        return 2 if self.weak_teacher else 1


PAPER = PromptSet(
    describe_task=None,
    generate_formats=StepPrompt(GenerateFormats),
    rewrite_instruction=StepPrompt(RewriteInstruction),
    score_answer=StepPrompt(ScoreAnswer),
    verify_answer=StepPrompt(VerifyAnswer, embedded_max_tokens=1),
    generate_modules=StepPrompt(GenerateModules),
    implement=StepPrompt(Implement, IMPLEMENTED_FOR_ANOTHER_TASK),
    refine=StepPrompt(Refine),
    refine_plan_from_mistakes=StepPrompt(RefinePlanFromMistakes),
    refine_instruction_from_mistakes=StepPrompt(RefineInstructionFromMistakes),
    follow_plan=StepPrompt(FillInPlan),
    formats=15,  # Format-Adapter's Table 5 has 14 to 43
    max_depth=4,  # Auto-Evolve's section 5.2 has 4 or 5
    format_requests=3,
    least_formats=15,
    least_modules=6,
    weak_teacher=False,
)

COMPACT = PromptSet(
    describe_task=StepPrompt(compact.DescribeTask, compact.DESCRIBE_DEMO, 100),
    generate_formats=StepPrompt(compact.CompactGenerateFormats),
    rewrite_instruction=StepPrompt(compact.CompactRewriteInstruction, compact.REWRITE_DEMO, 80),
    score_answer=StepPrompt(compact.CompactScoreAnswer, embedded_max_tokens=8),
    verify_answer=StepPrompt(VerifyAnswer.delete("task"), embedded_max_tokens=1),
    generate_modules=StepPrompt(compact.CompactGenerateModules, compact.GENERATE_MODULES_DEMO),
    implement=StepPrompt(compact.CompactImplement, compact.IMPLEMENT_DEMO),
    refine=StepPrompt(compact.CompactRefine, compact.REFINE_DEMO),
    refine_plan_from_mistakes=StepPrompt(compact.CompactRefinePlanFromMistakes),
    refine_instruction_from_mistakes=StepPrompt(RefineInstructionFromMistakes, embedded_max_tokens=200),
    follow_plan=StepPrompt(compact.FollowPlan),
    formats=6,
    max_depth=2,
    format_requests=3,
    least_formats=0,
    least_modules=compact.LEAST_MODULES,
    weak_teacher=True,
)

PROMPT_SETS: dict[PromptSetName, PromptSet] = {"paper": PAPER, "compact": COMPACT}
