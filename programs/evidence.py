"""What a program was compiled to achieve, and how it did on its test questions."""

from manyways.core.intervals import Estimate, PairedGain
from manyways.core.settings import FrozenModel
from manyways.programs.mix import Mix

PROGRAM, COT, SELF_CONSISTENCY = "program", "cot", "self-consistency"
BEST_MODEL, CLASSIFIER = "best-model", "classifier"


class Targets(FrozenModel):
    """The settings of these names that the user gave. None is for one that was not given."""

    target_accuracy: float | None = None
    target_precision: float | None = None
    max_cost_per_question: float | None = None
    max_tokens_per_question: float | None = None
    token_price: float | None = None
    min_confidence: float | None = None
    """The user's own threshold, under the one that is fitted for `target_precision`."""

    @property
    def has_score(self) -> bool:
        """Whether an accuracy or a precision was asked for."""
        return bool(self.target_accuracy or self.target_precision)

    @property
    def is_gate(self) -> bool:
        """Whether anything was asked for that a compile can miss."""
        return bool(self.has_score or self.max_cost_per_question or self.max_tokens_per_question)


class Measured(FrozenModel):
    """One method's figures. Tokens, calls and cost are means per question."""

    name: str
    accuracy: Estimate
    tokens: float
    calls: float
    cost: float | None
    failed: int
    """Questions left unanswered by a failed call. They score 0, unless an outage took them."""
    coverage: float = 1.0
    """The share of the questions that it answered."""
    precision: Estimate | None = None
    """The accuracy on those alone."""
    no_call: Estimate | None = None
    """The accuracy on the questions that it answered with no call, if there are any. Its `n` counts them."""

    @property
    def no_call_share(self) -> float:
        """The share of the scored questions that it answered with no call."""
        return self.no_call.n / self.accuracy.n if self.no_call else 0.0


class LearningCurve(FrozenModel):
    """The classifier's accuracy on held-out labels, as the labels that it learns from double."""

    labels: tuple[int, ...]
    scores: tuple[Estimate, ...]
    last_gain: PairedGain
    """What the last doubling gained."""


class Evidence(FrozenModel):
    """How the program, and then each baseline, did on test questions."""

    questions: int
    overlap: int = 0
    """How many of them were in the dev set too, which only older releases allowed."""
    methods: tuple[Measured, ...]
    gains: dict[str, PairedGain]
    """The program's gain over each baseline, by the baseline's name."""
    own: tuple[str, ...] = ()
    """The baselines that are the user's own. The first is taken for what they run now."""
    verdict: str
    notes: tuple[str, ...] = ()
    metric: str = "accuracy"
    """What each method's `accuracy` measures."""
    sound: bool = True
    """False when most calls failed, or an outage struck."""
    equal_precision: float | None = None
    """Where the program abstained: the precision at which each baseline was made to abstain too."""
    refuted: tuple[str, ...] = ()
    """The targets that these questions refute, in words."""
    mix: Mix | None = None
    """What the program answered, for a server to compare its traffic with. Older files have none."""
    fingerprint: str | None = None
    """A hash of the program that was measured, so that an edit shows. Older files have none."""
