"""`manyways.load`, and the steps of it that the commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dspy

from manyways.core.errors import InputError
from manyways.core.usage import Caps
from manyways.models.opening import open_engine
from manyways.programs.file import ProgramSpec, choose, read_spec
from manyways.programs.lm.roles import ModelChoice, Roles
from manyways.programs.program import Program


def load(
    path: str | Path,
    *,
    ways: Mapping[str, dspy.Module] | None = None,
    signature: Any = None,
    model: ModelChoice = None,
    judge: ModelChoice = None,
    config: str | Path | None = None,
    point: int | None = None,
    max_tokens_per_question: float | None = None,
    min_confidence: float | None = None,
    concurrency: int | None = None,
    seed: int = 0,
    max_calls: int | None = None,
    max_total_tokens: int | None = None,
    max_cost: float | None = None,
    store: bool = True,
) -> Program:
    """Open a program file as a `dspy.Module`.

    Its thread and connections are freed when it is dropped, or at once by `close()` or a `with` block.

    Args:
        path: A file that `compile` or `Program.save` wrote.
        ways: Your own modules that the program asks, by the names that they were compiled under. The file
            holds their state, but never their code.
        signature: The signature that it was compiled from, to get outputs as your enums and pydantic models.
        model: An alias from `config`, a LiteLLM model string or a `dspy.LM`. Without one, each call uses
            DSPy's current LM, or else the model that the program names.
        judge: The model that scores answers, if the program has a judge. The default is the one it names.
        config: The path of a LiteLLM config file. The default is $MANYWAYS_CONFIG.
        point: Run this point of the Pareto front, `program.front`, where 0 is the cheapest.
        max_tokens_per_question: Run the most accurate point of the front whose mean is within this limit.
        min_confidence: Abstain below this confidence, from 0 to 1.
        concurrency: How many calls may be in flight.
        seed: Seeds the samples. Another seed draws new ones.
        max_calls: The budget in calls. Like the next two, it covers all new spending of the program, its
            copies and its forked processes. A call that would exceed it raises `CapReached`.
        max_total_tokens: The budget in prompt and completion tokens.
        max_cost: The budget in dollars.
        store: Whether to keep replies, and to answer repeated requests from them.

    Raises:
        InputError: If the file, an option or a model's name is wrong, or a module of `ways` is missing.

    Example:
        >>> with manyways.load("program.json", max_cost=1) as program:
        ...     prediction = program(question="What is 19 times 21?")
        >>> prediction.answer, prediction.confidence
    """
    spec = adjusted(
        read_spec(Path(path)).with_modules(ways or {}), point, max_tokens_per_question, min_confidence
    )
    engine = open_engine(config, concurrency, Caps(max_calls, max_total_tokens, max_cost), store, seed)
    return open_program(spec, Roles(engine, model, judge=judge), signature)


def open_program(spec: ProgramSpec, roles: Roles, signature: Any = None) -> Program:
    """Return the program on the chosen models, which are checked now."""
    roles = roles.running(spec)
    for chosen in filter(None, (roles.solver, roles.judge)):
        roles.engine.model(chosen)  # so that a mistyped name fails now
    return Program(spec, roles, signature)


def adjusted(
    spec: ProgramSpec, point: int | None, max_tokens: float | None, min_confidence: float | None
) -> ProgramSpec:
    """Return the program at the point of its Pareto front that the user asks for."""
    if point is not None and max_tokens is not None:
        raise InputError("Give a point or a token limit, not both.")
    if not spec.front and (point is not None or max_tokens is not None):
        raise InputError("This program has no Pareto front to choose from. Compile it with the method auto.")
    if point is not None:
        if not 0 <= point < len(spec.front):
            raise InputError(f"The point must be from 0 to {len(spec.front) - 1}, not {point}.")
        spec = spec.at(spec.front[point])
    if max_tokens is not None:
        spec = spec.at(choose(spec.front, max_tokens))
    if min_confidence is not None:
        if not 0 <= min_confidence <= 1:
            raise InputError(f"The minimum confidence must be from 0 to 1, not {min_confidence}.")
        spec = spec.abstaining_below(min_confidence)
    return spec
