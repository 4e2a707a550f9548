"""Building a user's module from its class and its saved file, and answering new questions with it."""

import pkgutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_type_hints

import dspy
from pydantic_core import to_jsonable_python

from manyways.api.modules.predictor import load_program
from manyways.api.modules.student import ForwardPass, Student, programs_in
from manyways.core.errors import CallFailed, InputError
from manyways.core.patches import lm_state
from manyways.core.task import Task
from manyways.programs.file import is_saved_module, read_json
from manyways.programs.lm.capture import in_thread_until_cancelled
from manyways.programs.lm.roles import Roles
from manyways.programs.task.inputs import as_declared, forward_inputs, from_call
from manyways.programs.task.outputs import output_names, report
from manyways.programs.ways.forwarding import arguments, entry

Ways = Mapping[str, dspy.Module] | None

_SAMPLING = ("temperature", "top_p", "max_tokens", "reasoning_effort", "stop", "seed", "n")
_UNDECIDED: dict[str, Any] = {"reasoning": "", "confidence": None, "agreement": 0.0, "votes": {}}


class ModuleRunner:
    """Answers by a compiled module's `forward`, with all its calls on the engine and models of `roles`."""

    def __init__(self, module: dspy.Module, roles: Roles) -> None:
        self.roles, self.width, self.programs = roles, roles.width, programs_in(module)
        if not self.programs:
            raise InputError(f"This {type(module).__name__} has no compiled predictor. Compile it first.")
        self._student, self._types = Student(module, roles, live=True), dict[str, Any]()
        with suppress(NameError):  # a type that is imported only for a type checker
            self._types = get_type_hints(entry(module))
        required = arguments(module)
        optional = {name: "" for name in required if not required[name]}
        # A task takes its last input for the question, and that should not be one such as `k=3`.
        self.task = Task(
            "", "text", tuple(sorted(required, key=required.__getitem__)), input_defaults=optional
        )

    async def respond(self, inputs: Mapping[str, Any]) -> dspy.Prediction:
        """Run `forward` once. If this is cancelled, the module makes no further model call.

        Returns:
            The fields of `report`, with the module's own answer and usage, and all that it returned as
            `outputs`. The confidence and the votes are those of its last compiled call.
        """
        values = {
            name: as_declared(self._types.get(name, str), value)
            for name, value in forward_inputs(self.task, from_call(self.task, inputs)).items()
            if value != "" or name not in self.task.input_defaults
        }
        run = ForwardPass(dspy.Example(values).with_inputs(*values))
        with dspy.context(disable_history=True):
            await in_thread_until_cancelled(lambda: self._student.run(run))
        abstained = any(call.decision and call.outputs and not call.decision.cell for call in run.calls)
        # A `forward` that was written for a plain predictor may fail on the None of an abstention.
        if run.error and run.result is None and (not abstained or isinstance(run.error, CallFailed)):
            raise run.error
        return dspy.Prediction(self._fields(run, abstained))

    def _fields(self, run: ForwardPass, abstained: bool) -> dict[str, Any]:
        is_named = isinstance(run.result, dspy.Example | Mapping)
        outputs = dict(run.result.items()) if is_named else {"answer": run.result}
        fields, names = _UNDECIDED, list[str]()
        if last := next((call for call in reversed(run.calls) if call.decision and call.outputs), None):
            program = self._student.predictors[last.name].program
            assert last.decision
            fields = report(program.task, last.decision, labelled=program.labelled)
            names = output_names(program.task)
            if is_named and all(name in outputs for name in last.outputs):  # so it holds our fields too
                added = {name for name in last.outputs if name not in names}
                outputs = {k: v for k, v in outputs.items() if k not in added or v != last.outputs[k]}
        outputs = to_jsonable_python(outputs, fallback=str)
        if "answer" in outputs and "answer" not in names:
            names = ["answer"]
        elif not names or not outputs.keys() >= set(names):
            names = list(outputs)
        answer = {name: outputs[name] for name in names} if len(names) != 1 else outputs[names[0]]
        if (any if abstained else all)(outputs[name] is None for name in names):
            answer = None
        usage = run.usage()
        spent = asdict(usage) | {"tokens": usage.tokens}
        guess = fields.get("best_guess") if answer is None else answer
        return fields | {"answer": answer, "best_guess": guess, "outputs": outputs, "usage": spent}


def open_module(path: Path, named: str, roles: Roles, ways: Ways = None) -> ModuleRunner:
    """Build the module that the user names as "package.module:Class", and load the file into it."""
    return ModuleRunner(load_into(build(named), path, roles, ways), roles)


def build(named: str) -> dspy.Module:
    """Import a class or a function, also from the current folder, and call it with no arguments."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # last, so that a logged model's own code comes first
    try:
        built = pkgutil.resolve_name(named)
        built = built if isinstance(built, dspy.Module) else built()
        if not isinstance(built, dspy.Module):
            raise TypeError(f"it gives a {type(built).__name__}")
    except Exception as error:
        raise InputError(
            f"Cannot build {named} ({type(error).__name__}: {error}). Name a dspy.Module's class, or a "
            "function that returns the module, as package.module:name. It must need no arguments."
        ) from error
    return built


def load_into(module: dspy.Module, path: Path, roles: Roles, ways: Ways = None) -> dspy.Module:
    """Load a saved module, or the program file of one of its predictors, and refuse another module's."""
    state, own = read_json(path), {name: each.lm for name, each in module.named_predictors()}
    with dspy.context(manyways_loading=(roles, ways or {})):
        if not is_saved_module(state):
            if not load_program(module, path):
                raise InputError(f"{path} is no saved module. Name the file that the module's `save` wrote.")
            return module
        if odd := (state.keys() - {"metadata"}) ^ dict(module.named_parameters()).keys():
            raise InputError(
                f"{path} was saved from another module than this {type(module).__name__}: only one of them "
                f"has {min(odd)}. Name the class that was compiled."
            )
        module.load_state(state := with_lms_by_name(state))
    for name, predictor in module.named_predictors():
        saved = state[name].get("lm") or {}
        if own[name] and saved.get("model", own[name].model) == own[name].model:
            predictor.lm = own[name]  # it has the address and the key, which the file lacks
    return module


def with_lms_by_name(state: Mapping[str, Any]) -> dict[str, Any]:
    """Return a module's state with only a name and sampling options for each `dspy.LM`.

    DSPy saves an LM's headers, which may hold a key. On loading it drops the LM's address, which would send a
    private model's calls to a public host.
    """
    named = dict(state)
    for path, each in state.items():
        if (lm := isinstance(each, dict) and each.get("lm")) and "manyways" not in lm:
            options = {name: lm[name] for name in _SAMPLING if lm.get(name) is not None}
            redirected = any(lm.get(name) for name in ("api_base", "base_url", "model_list", "engine"))
            named[path] = each | {"lm": lm_state(model=lm["model"], redirected=redirected, options=options)}
    return named
