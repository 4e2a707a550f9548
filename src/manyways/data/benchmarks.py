"""The benchmarks that can be loaded by name: their files, columns and task definitions."""

from collections.abc import Mapping
from dataclasses import dataclass

from manyways.core.task import AnswerType
from manyways.data.options import Columns


@dataclass(frozen=True, slots=True)
class Benchmark:
    """A public data set that can be loaded by its name."""

    name: str
    definition: str
    answer_type: AnswerType
    columns: Columns
    hub_id: str
    hub_config: str | None
    files: Mapping[str, str]
    """The upstream file of each split, without its extension. The first split is the default."""
    folders: tuple[str, ...]
    """Where those files lie in the upstream repository or archive."""


GSM8K = Benchmark(
    "gsm8k",
    "Work through a school arithmetic word problem and give the resulting number.",
    "number",
    Columns("question", "answer"),
    "openai/gsm8k",
    "main",
    {"test": "test", "train": "train"},
    ("", "grade_school_math/data"),
)
MATH500 = Benchmark(
    "math500",
    "Solve a competition mathematics problem and give the final value or expression.",
    "math",
    Columns("problem", "answer", id="unique_id"),
    "HuggingFaceH4/MATH-500",
    "default",
    {"test": "test"},
    ("", "math_splits", "prm800k/math_splits"),
)
ARC = Benchmark(
    "arc-challenge",
    "Pick the option that correctly answers a school science question.",
    "choice",
    Columns("question", "answerKey"),
    "allenai/ai2_arc",
    "ARC-Challenge",
    {"test": "ARC-Challenge-Test", "validation": "ARC-Challenge-Dev", "train": "ARC-Challenge-Train"},
    ("", "ARC-Challenge"),
)
WIKITQ = Benchmark(
    "wikitq",
    "Answer a question from the table that comes with it, separating several answers with |.",
    "list",
    Columns(),
    "stanfordnlp/wikitablequestions",
    "random-split-1",
    {"test": "pristine-unseen-tables", "validation": "random-split-1-dev", "train": "random-split-1-train"},
    ("data",),
)
_GPQA = [
    Benchmark(
        "gpqa" if subset == "main" else f"gpqa/{subset}",
        "Pick the option that correctly answers a graduate question in biology, physics or chemistry.",
        "choice",
        Columns("Question", "Correct Answer"),
        "Idavidrein/gpqa",
        f"gpqa_{subset}",
        {"train": f"gpqa_{subset}"},
        ("", "dataset"),
    )
    for subset in ("main", "diamond", "extended")
]

_ORDER = "Deduce the order of some objects from clues, and pick the statement that holds."
_SWAPS = "Follow a series of swaps, and pick what the named person has at the end."
_BBH_TASKS: dict[str, tuple[AnswerType, str]] = {
    "boolean_expressions": ("yes_no", "Evaluate a Boolean expression as True or False."),
    "causal_judgement": ("yes_no", "Say, yes or no, how most people would judge cause or intent in a story."),
    "date_understanding": ("choice", "Work out a date from a few facts, and pick it among the options."),
    "disambiguation_qa": ("choice", "Pick whom a pronoun refers to, or the option that it is ambiguous."),
    "dyck_languages": ("text", "Give only the closing brackets, spaced apart, that balance a sequence."),
    "formal_fallacies": ("text", "Say whether an argument is deductively valid or invalid."),
    "geometric_shapes": ("choice", "Pick the shape that an SVG path draws."),
    "hyperbaton": ("choice", "Pick the phrase whose adjectives are in natural English order."),
    "logical_deduction_five_objects": ("choice", _ORDER),
    "logical_deduction_seven_objects": ("choice", _ORDER),
    "logical_deduction_three_objects": ("choice", _ORDER),
    "movie_recommendation": ("choice", "Pick the film that a fan of the listed films would most enjoy."),
    "multistep_arithmetic_two": ("number", "Evaluate a nested arithmetic expression."),
    "navigate": ("yes_no", "Say, yes or no, whether a series of moves ends where it began."),
    "object_counting": ("number", "Count the listed things that belong to the kind asked about."),
    "penguins_in_a_table": ("choice", "Pick the answer to a question about a small table of animals."),
    "reasoning_about_colored_objects": ("choice", "Pick the answer to a question about coloured objects."),
    "ruin_names": ("choice", "Pick the small edit that turns a name or title into a joke."),
    "salient_translation_error_detection": ("choice", "Pick the kind of error in a translation from German."),
    "snarks": ("choice", "Pick which of two statements is sarcastic."),
    "sports_understanding": ("yes_no", "Say, yes or no, whether a sentence about sport is plausible."),
    "temporal_sequences": ("choice", "Pick the time at which a person was free to go somewhere."),
    "tracking_shuffled_objects_five_objects": ("choice", _SWAPS),
    "tracking_shuffled_objects_seven_objects": ("choice", _SWAPS),
    "tracking_shuffled_objects_three_objects": ("choice", _SWAPS),
    "web_of_lies": ("yes_no", "Say, yes or no, whether the last person in a chain of claims is truthful."),
    "word_sorting": ("text", "Give the words in alphabetical order, separated by spaces."),
}
BBH = {
    task: Benchmark(
        f"bbh/{task}",
        text,
        kind,
        Columns("input", "target"),
        "SaylorTwift/bbh",
        task,
        {"test": task},
        ("", "bbh"),
    )
    for task, (kind, text) in _BBH_TASKS.items()
}
BBH_DEFINITION = (
    "Solve a short puzzle in logic, language or arithmetic, answering in the form that it asks for."
)

BENCHMARKS = {benchmark.name: benchmark for benchmark in (GSM8K, MATH500, ARC, WIKITQ, *_GPQA, *BBH.values())}
