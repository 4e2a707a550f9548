"""`manyways show`: a program in plain words, with the requests that its own code writes for a placeholder."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any

from rich.console import Console

from manyways.api.summary import print_evidence, print_front
from manyways.core.cells import Cell
from manyways.core.chat import ChatRequest, Reply
from manyways.core.errors import ManywaysError
from manyways.core.task import Question
from manyways.core.text import counted, visible
from manyways.core.usage import Usage
from manyways.evals.report.tables import policy_rules, policy_sentence
from manyways.evals.report.ways import described
from manyways.models.engine import Engine, Model
from manyways.programs.file import ProgramSpec
from manyways.programs.judge import Judge
from manyways.programs.learning.training_set import TrainingSet
from manyways.programs.lm.predict import predict
from manyways.programs.lm.roles import Roles
from manyways.programs.policies.base import Batch, Responses
from manyways.programs.task.inputs import whole_text
from manyways.programs.ways.base import UnknownWay, Way
from manyways.programs.ways.module import ModuleWay
from manyways.programs.ways.reading import Guess
from manyways.programs.ways.restating import restated

Step = Coroutine[Any, Any, Any]


class _Unsent(ManywaysError):
    """Holds a request in place of its reply."""


class _Unconnected(Roles):
    """Needs no config, and sends nothing."""

    def model(self, *_: Any, named: str | None = None, **__: Any) -> Model:
        return Model(named or "", ())

    async def complete(self, model: Model, request: ChatRequest) -> Reply:
        raise _Unsent(request)


def print_program(console: Console, spec: ProgramSpec) -> None:
    """Print a program's task, how it decides, each of its prompts, its front and any evidence."""
    outputs = ", ".join(f"{each.name} ({each.answer_type})" for each in spec.task.outputs)
    lines = [
        f"Task: {spec.task.definition}",
        f"Inputs: {', '.join(spec.task.input_fields)}",
        f"Outputs: {outputs}",
    ]
    for name, real in spec.models_in_use.items():
        lines.append(f"Model: {name}" + f" ({', '.join(real)})" * (real != (name,)))
    if any(way.learns for way in spec.ways_in_use):
        rows, embedder = len(spec.training_set.rows), spec.training_set.embedder
        lines.append(f"Learns from: {counted(rows, 'row')}, compared by {embedder or 'n-grams'}")
    console.print(*lines, "", policy_sentence(spec.policy), *policy_rules(spec), sep="\n", soft_wrap=True)
    _print_ways(console, spec)
    console.print()
    if spec.front_is_current:
        print_front(console, spec)
    print_evidence(console, spec)


def _print_ways(console: Console, spec: ProgramSpec) -> None:
    task, roles, first = spec.task, _Unconnected(Engine(store=False)), spec.policy.step(Responses())
    has_options = task.answer_type == "choice" and "choices" not in task.input_fields
    inputs, columns = _placeholders(task.input_fields), task.columns.inputs if task.columns else {}
    if len(names := [path.rpartition(".")[2] for path in columns.get("context", ())]) > 1:
        inputs["context"] = "\n\n".join(f"{name}: {{{name}}}" for name in names)
    question = Question(inputs, ("{option}",) * 2 * has_options)
    rows = TrainingSet(rows=spec.training_set.rows[:2])  # with no embedder, which may be a download or a call
    printed: dict[object, str] = {}

    def print_steps(name: str, heading: str, steps: Iterable[Step]) -> None:
        console.print(f"\n{heading}", style="bold", soft_wrap=True)
        for step in steps:
            try:
                asyncio.run(step)
            except _Unsent as unsent:
                _print_request(console, unsent.args[0], printed, name)

    for number, way in enumerate(spec.ways_in_use, 1):
        shown, is_own = described(way, 1), isinstance(way, UnknownWay | ModuleWay)
        when = "always asked" if isinstance(first, Batch) and way.name in first.ask else "asked if unsure"
        heading = f'{number}. "{way.name}"{f" ({shown.details})" * (shown.details not in way.name)}, {when}'
        steps = _steps(way.bind(task, roles, rows), question) if way.calls and not is_own else []
        print_steps(f"way {number}", heading, steps)
        if is_own:
            console.print("Its code is your own and is not in this file, so its prompts cannot be shown.")
        elif way.calls != 1:
            console.print(shown.text + " It calls no language model." * (not way.calls), soft_wrap=True)
        elif way.learns:
            console.print("Each question gets its own nearest rows or likely labels in place of these.")
    reply = Cell("answered", None, None, Usage(), "{reply}")
    if spec.policy.uses_judge:
        print_steps("the judge", "The judge", [Judge(task, spec.judge, roles).rate(question, reply)])
    if printed:
        step = restated(Guess(reply, reply.text), task, question, roles, model=None, lm=None, stored=False)
        print_steps("", "If a reply's answer is unclear, its model is asked once to restate it", [step])


def _steps(way: Way, question: Question) -> list[Step]:
    """Return a way's one call or, where its calls depend on replies or on a table, one of each predictor."""
    if way.calls == 1 and type(way).check_question is Way.check_question:
        return [way.answer(question)]
    known = {"task": way.task.definition, "question": whole_text(way.task, question)}
    return [predict(p, _placeholders(p.signature.input_fields) | known, way.roles) for p in way.predictors()]


def _placeholders(names: Iterable[str]) -> dict[str, str]:
    return {name: f"{{{name}}}" for name in names}


def _print_request(console: Console, request: ChatRequest, printed: dict[object, str], name: str) -> None:
    if (earlier := printed.setdefault(request.messages, name)) != name:
        console.print(f"--- the same messages as {earlier} ---", style="dim")
    for message in request.messages if earlier == name else ():
        console.print(f"--- {message.role} ---", style="dim")
        print(visible(message.content), file=console.file)  # Rich would wrap it, and expand its tabs
    temperature = request.options.get("temperature", request.temperature)
    how = f" at temperature {temperature:g}" if temperature is not None else ""
    console.print(f"--- sent{how}{', with a JSON schema' * bool(request.json_schema)} ---", style="dim")
