"""`manyways.log_model`: logging a program or a compiled module as an MLflow model."""

import json
import tempfile
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import dspy
from pydantic_core import to_json

from manyways.api.mlflow_code import Sources, class_of, name_of
from manyways.api.modules.serving import build, load_into, open_module, with_lms_by_name
from manyways.api.modules.student import programs_in
from manyways.core.environment import environment_defaults
from manyways.core.errors import InputError
from manyways.core.usage import Caps
from manyways.models.config.redaction import public_address
from manyways.models.opening import open_engine
from manyways.optimizers.tracking.runs import RunRecord, log_run
from manyways.optimizers.tracking.store import TrackingStore, find_store
from manyways.programs.file import ProgramSpec, read_spec, write_spec
from manyways.programs.lm.roles import Roles
from manyways.programs.program import Program
from manyways.programs.ways.base import UnknownWay
from manyways.programs.ways.module import ModuleWay

if TYPE_CHECKING:
    from mlflow.models.model import ModelInfo

_SCRIPT = Path(__file__).with_name("mlflow_script.py")


def log_model(
    program: dspy.Module | str | Path,
    *,
    name: str = "program",
    registered_model_name: str | None = None,
    config: str | Path | None = None,
    model: str | None = None,
    module: str | None = None,
    code_paths: Sequence[str | Path] = (),
    pip_requirements: Sequence[str] | None = None,
) -> "ModelInfo":
    """Log a program or a compiled module as an MLflow model: its JSON and your code. No model is called.

    It joins the active run, or else gets a run of its own. If MLflow has no tracking URI yet, it is
    pointed at ./mlruns/mlflow.db and left there, so that the returned `model_uri` loads.

    Args:
        program: What `compile` or `load` returned, or the file that it was saved in.
        name: The logged model's name.
        registered_model_name: Also register it, as the next version of this name.
        config: Where the loader will find its model config. Only the path is logged, never the file.
        model: An alias or a LiteLLM model string to run on, in place of the model that the program names.
        module: The class or function that builds your module with no arguments, as "package.module:name".
            The default is the module's own class.
        code_paths: Files and folders that your code reads. Your Python files that it imports are found.
        pip_requirements: In place of manyways from where this copy was installed, and what your code imports.

    Example:
        info = manyways.log_model("program.json", registered_model_name="sums")
        mlflow.pyfunc.load_model(info.model_uri).predict([{"question": "What is 17 plus 25?"}])
    """
    if not isinstance(model, str | None) or not isinstance(config, str | Path | None):
        raise InputError("Give `model` as a name and `config` as a path. An LM or a dict may hold a key.")
    if isinstance(pip_requirements, str) or isinstance(code_paths, str | Path):
        raise InputError("`pip_requirements` and `code_paths` must be a list, with one entry in each item.")
    if not name or set(name) & set("/:.%\"'"):
        raise InputError(
            f"MLflow takes no model name that is empty or holds / : . % or a quote, as {name!r} does."
        )
    options = {"model": model, "config": str(Path(config).expanduser().absolute()) if config else None}
    store = find_store()
    with tempfile.TemporaryDirectory() as folder:
        sources = Sources(code := Path(folder, "code"))
        spec, saved = _pack(program, module, options, Path(folder, "program.json"), sources)
        for path in code_paths:
            sources.add_path(Path(path))
        saved["code_paths"] = sorted(map(str, code.iterdir())) or None
        saved["pip_requirements"] = list(pip_requirements or [own_requirement(), *sources.requirements()])
        params = {**spec.params, "method": spec.method, "model": model or spec.model}
        return _log(store, saved, name, registered_model_name, params)


def _pack(
    given: Any, named: str | None, options: dict[str, Any], file: Path, sources: Sources
) -> tuple[ProgramSpec, dict[str, Any]]:
    """Write the JSON and the code, and return the last program and the arguments of MLflow's `save_model`.

    The user's modules are built once, so that a fault shows now.
    """
    from manyways.api.mlflow_pyfunc import MODULE_OPTIONS, OPTIONS, signature_of

    config = options["config"] if Path(options["config"] or "").is_file() else None  # it may be the loader's
    engine = partial(open_engine, config, None, Caps(), store=False, seed=0)
    if isinstance(given, str | Path) and named:
        given = load_into(build(named), Path(given), Roles(engine()))
    specs = _specs_in(given)
    ways = {name: each for spec in specs for name, each in spec.modules.items() if name in spec.policy.ways}
    task = specs[-1].task
    if isinstance(given, str | Path):
        write_spec(specs[0], file)
    elif isinstance(given, Program) and not named:
        given.save(file)
    else:
        state = with_lms_by_name(given.dump_state())
        state["metadata"] = {"dependency_versions": {}}
        file.write_bytes(to_json(state, indent=2, fallback=str))
        task = open_module(file, named := named or class_of(given), Roles(engine()), ways).task
    kinds = {type(way) for spec in specs for way in spec.ways if not way.__module__.startswith("manyways.")}
    code = {
        "module": named and sources.add(named),
        "ways": {name: sources.add(class_of(each)) for name, each in ways.items()},
        "kinds": sorted(sources.add(name_of(kind)) for kind in kinds),
    }
    options = (MODULE_OPTIONS if named else OPTIONS) | options | {key: it for key, it in code.items() if it}
    signature = signature_of(task, of_module=bool(named))
    return specs[-1], {"artifacts": {"program": str(file)}, "signature": signature, "model_config": options}


def _specs_in(given: Any) -> list[ProgramSpec]:
    if isinstance(given, str | Path):
        specs = [read_spec(Path(given))]
    elif not (specs := [each.spec for each in programs_in(given)] if isinstance(given, dspy.Module) else []):
        raise InputError(f"Give a compiled program or module, or its file, not a {type(given).__name__}.")
    for way in (way for spec in specs for way in spec.ways_in_use):
        if isinstance(way, ModuleWay | UnknownWay) and (reason := way.why_unavailable()):
            raise InputError(f"The way {way.name!r} needs its code, so log the loaded program. {reason}")
    return specs


def _log(store: TrackingStore, saved: Any, name: str, registered: str | None, params: Any) -> "ModelInfo":
    import mlflow

    # `pyfunc.log_model` would make each option a param of the run.
    flavor = SimpleNamespace(save_model=partial(mlflow.pyfunc.save_model, python_model=str(_SCRIPT), **saved))
    # MLflow would copy the working folder's uv.lock and pyproject.toml, which may hold a password.
    without_uv_files = environment_defaults(MLFLOW_UV_AUTO_DETECT="false")
    with store.connect() as client, without_uv_files, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example was not provided")  # checking one would be a call
        run = mlflow.active_run() or client.get_run(log_run(RunRecord(f"model {name}", params)).run_id)
        if not mlflow.is_tracking_uri_set():
            mlflow.set_tracking_uri(store.uri)
        logged = client.create_logged_model(
            run.info.experiment_id, name, run.info.run_id, params={k: str(v) for k, v in params.items()}
        )
        return mlflow.models.Model.log(
            None, flavor, registered, run_id=run.info.run_id, model_id=logged.model_id, name=name
        )


def own_requirement() -> str:
    """Name where this copy came from, since on a public index the bare name could be anyone's package."""
    installed = metadata.distribution("manyways")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if not origin:  # it came from the user's own index
        return f"manyways=={installed.version}"
    url = public_address(origin["url"]) if origin["url"].startswith("http") else origin["url"]
    if source := origin.get("vcs_info"):
        url = f"{source['vcs']}+{url}@{source['commit_id']}"
    return f"manyways @ {url}"
