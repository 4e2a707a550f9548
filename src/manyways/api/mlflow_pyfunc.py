"""A program as an MLflow pyfunc model: its signature, its options and its predictions."""

import inspect
import json
import logging
import os
import pkgutil
from collections.abc import Iterable, Iterator
from contextlib import aclosing
from pathlib import Path
from typing import Any

import dspy
import pandas as pd
from mlflow.models import ModelSignature
from mlflow.pyfunc import PythonModel
from mlflow.types.schema import AnyType, Array, ColSpec, DataType, Schema
from pydantic_core import to_jsonable_python

from manyways.api.loading import load
from manyways.api.modules.serving import ModuleRunner, build, open_module
from manyways.core.concurrency import map_in_order
from manyways.core.errors import CallFailed, InputError, ManywaysError, ModelError
from manyways.core.task import Task
from manyways.core.usage import Caps
from manyways.models.opening import open_engine
from manyways.programs.lm.roles import Roles
from manyways.programs.program import Program
from manyways.programs.task.inputs import from_call, required_fields

logger = logging.getLogger(__name__)

OPTIONS: dict[str, Any] = {
    name: parameter.default
    for name, parameter in inspect.signature(load).parameters.items()
    if name not in ("path", "ways", "signature")
} | {"store": False}
"""The arguments of `manyways.load`. MLflow lets a loader override only the keys that were logged."""
MODULE_OPTIONS = {
    k: v for k, v in OPTIONS.items() if k not in ("point", "max_tokens_per_question", "min_confidence")
}

_ANSWER_TYPES = {
    "str": "string",
    "int": "long",
    "float": "double",
    "bool": "boolean",
    "date": "string",
    "list": Array(DataType.string),
    "list[int]": Array(DataType.long),
    "list[float]": Array(DataType.double),
}
_ALWAYS = {"agreement": "double", "calls": "long", "tokens": "long"}
_SOMETIMES = {"cost": "double", "reasoning": "string", "votes": "string", "error": "string"}


def signature_of(task: Task, *, of_module: bool = False) -> ModelSignature:
    """Describe the columns that a program of this task takes and gives."""
    needed = required_fields(task)
    inputs = [
        ColSpec(AnyType() if of_module else "string", name, required=name in needed)
        for name in dict.fromkeys([*needed, *task.input_defaults, "context"])
    ]
    if task.answer_type == "choice" and "choices" not in needed:
        inputs.append(ColSpec(Array(DataType.string), "choices", required=False))
    outputs = [
        ColSpec(kind, name, required=name in _ALWAYS) for name, kind in _columns(task, of_module).items()
    ]
    return ModelSignature(Schema(inputs), Schema(outputs))


def _columns(task: Task, of_module: bool) -> dict[str, Any]:
    """Return the output columns with their types. A record is JSON text, and each field has two columns."""
    return {
        "answer": "string" if task.fields else _ANSWER_TYPES[task.output_type],
        **{
            f"answer.{field.name}": "string" if field.items else _ANSWER_TYPES[field.output_type]
            for field in task.fields
        },
        "confidence": "double",
        **{f"confidence.{field.name}": "double" for field in task.fields},
        **_ALWAYS,
        **_SOMETIMES,
        **({"outputs": "string"} if of_module else {}),
    }


class ProgramModel(PythonModel):
    """Runs a logged program. Models that are already logged import it by this name."""

    def load_context(self, context: Any) -> None:
        options = OPTIONS | (context.model_config or {})
        config = options["config"]
        if config and not Path(str(config)).expanduser().exists() and os.environ.get("MANYWAYS_CONFIG"):
            logger.warning("The config %s is not on this machine, so MANYWAYS_CONFIG is used.", config)
            options["config"] = None
        self._program = _open(Path(context.artifacts["program"]), **options)
        self._unreturned: dict[str, dict[str, Any]] = {}
        """Answers from batches that were cut short, each kept until its row is asked again."""

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """Answer each row. Every row is checked before any is paid for."""
        task = self._program.task
        frame = _one_question_a_row(model_input, task)
        rows = [_inputs(row) for row in frame.to_dict("records")]
        for label, row in zip(frame.index, rows, strict=True):
            try:
                from_call(task, row)
            except InputError as error:
                raise InputError(f"Row {label}: {error}") from None
        with dspy.context(trace=None):  # else DSPy keeps the latest prompts and replies in memory
            answers = self._program.roles.engine.run(self._answer_all(rows))
        # As objects, so that a missing answer stays None and whole numbers stay whole.
        columns = _columns(task, isinstance(self._program, ModuleRunner))
        cells = [[_cell(answer.get(name), kind) for name, kind in columns.items()] for answer in answers]
        table = pd.DataFrame(cells, index=frame.index, columns=list(columns), dtype=object)
        numbers = {"agreement": float, "calls": "int64", "tokens": "int64"}
        return table.astype(numbers | ({"confidence": float} if table["confidence"].notna().all() else {}))

    async def _answer_all(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        paid: dict[str, dict[str, Any]] = {}

        async def answer(row: dict[str, Any]) -> dict[str, Any]:
            key = json.dumps(row, sort_keys=True, default=str)
            found = self._unreturned.pop(key, None) or await self._answer(row)
            if "error" not in found:
                paid[key] = found
            return found

        try:
            async with aclosing(map_in_order(answer, rows, width=self._program.width)) as answers:
                return [each async for each in answers]
        except BaseException:
            self._unreturned |= paid
            raise

    async def _answer(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            if isinstance(self._program, ModuleRunner):
                answered = await self._program.respond(row)
                return _output_row(answered) | {"outputs": answered["outputs"]}
            return _output_row(await self._program.acall(**row))
        except CallFailed as error:
            cause = str(error)
        except ModelError as error:
            logger.error("%s", error)  # it names the provider's address, which is not for a server's clients
            raise ModelError("The model cannot be used. The log of its process says why.") from None
        except ManywaysError:
            raise
        except Exception as error:
            logger.exception(cause := f"`forward` raised {type(error).__name__}. The log says where.")
        return {**dict.fromkeys(_ALWAYS, 0), "confidence": 0.0, "error": cause}


def _open(path: Path, module: str = "", kinds: Iterable[str] = (), **options: Any) -> Program | ModuleRunner:
    """Import the user's code, which MLflow has put on the path, and open the file as `manyways.load` does."""
    for kind in kinds:
        pkgutil.resolve_name(kind)
    ways = {name: build(each) for name, each in options.pop("ways", {}).items()}
    if not module:
        return load(path, ways=ways, **options)
    caps = Caps(options["max_calls"], options["max_total_tokens"], options["max_cost"])
    engine = open_engine(options["config"], options["concurrency"], caps, options["store"], options["seed"])
    return open_module(path, module, Roles(engine, options["model"], judge=options["judge"]), ways)


def _output_row(prediction: dspy.Prediction) -> dict[str, Any]:
    def own(name: str) -> Any:
        """Return a field of ours, which has a prefix where the task has an output of the same name."""
        return prediction.get(f"manyways_{name}", prediction.get(name))

    answer = to_jsonable_python(own("answer"))  # a date becomes its ISO text
    row = {name: own(name) for name in ("confidence", "agreement", "reasoning")}
    row |= {**own("usage"), "answer": answer, "votes": json.dumps(own("votes"), ensure_ascii=False)}
    return dict(_flattened({"answer": answer, "confidence": own("field_confidence") or {}})) | row


def _cell(value: Any, kind: Any) -> Any:
    """Return a JSON value in its column's type. Pydantic writes a `Decimal` as text."""
    if value is None or kind not in ("string", "double"):
        return value
    if kind == "double":
        return float(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _flattened(nested: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in nested.items():
        yield prefix + name, value
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")


def _one_question_a_row(frame: pd.DataFrame, task: Task) -> pd.DataFrame:
    """Spread a dict of lists over rows, as pandas would. MLflow reads it as a single row."""
    if len(frame) == 1 and all(
        isinstance(frame[name].iloc[0], list) for name in required_fields(task) or frame
    ):
        return pd.DataFrame(frame.iloc[0].to_dict())
    return frame


def _inputs(row: dict[str, Any]) -> dict[str, Any]:
    """Drop a row's empty cells, and turn NumPy's arrays into lists."""
    lists = {name: list(value) for name, value in row.items() if pd.api.types.is_list_like(value)}
    return {name: value for name, value in row.items() if name not in lists and not pd.isna(value)} | lists
