"""`manyways.log_model`: logging a program or a compiled module as an MLflow model."""

import json
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dspy

from manyways.api.mlflow_code import Contents, pack
from manyways.core.environment import environment_defaults
from manyways.core.errors import InputError
from manyways.models.config.redaction import public_address
from manyways.optimizers.tracking.runs import RunRecord, log_run
from manyways.optimizers.tracking.store import find_store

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
    with tempfile.TemporaryDirectory() as folder:
        contents = pack(program, module, code_paths, config, Path(folder))
        requirements = pip_requirements or [own_requirement(), *contents.requirements]
        spec = contents.spec
        params = {**spec.params, "method": spec.method, "model": model or spec.model}
        return _log(_Flavor(contents, options, list(requirements)), name, registered_model_name, params)


def _log(flavor: "_Flavor", name: str, registered_name: str | None, params: Mapping[str, Any]) -> "ModelInfo":
    store = find_store()
    import mlflow

    with store.connect() as client:
        run = mlflow.active_run() or client.get_run(log_run(RunRecord(f"model {name}", params)).run_id)
        if not mlflow.is_tracking_uri_set():
            mlflow.set_tracking_uri(store.uri)
        logged = client.create_logged_model(
            run.info.experiment_id, name, run.info.run_id, params={k: str(v) for k, v in params.items()}
        )
        return mlflow.models.Model.log(
            None, flavor, registered_name, run_id=run.info.run_id, model_id=logged.model_id, name=name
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


@dataclass(frozen=True, slots=True)
class _Flavor:
    """Saves a program as a pyfunc model. `pyfunc.log_model` would make each option a param of the run."""

    contents: Contents
    options: dict[str, str | None]
    requirements: list[str]

    def save_model(self, path: str, mlflow_model: Any) -> None:
        import mlflow

        from manyways.api.mlflow_pyfunc import MODULE_OPTIONS, OPTIONS, signature_of

        # MLflow would copy the working folder's uv.lock and pyproject.toml, which may hold a password.
        without_uv_files = environment_defaults(MLFLOW_UV_AUTO_DETECT="false")
        with without_uv_files, warnings.catch_warnings():
            # MLflow would check an example by calling the model.
            warnings.filterwarnings("ignore", ".*input example was not provided")
            mlflow.pyfunc.save_model(
                path,
                mlflow_model=mlflow_model,
                python_model=str(_SCRIPT),
                artifacts=self.contents.artifacts,
                code_paths=self.contents.code_paths or None,
                signature=signature_of(self.contents.task, of_module=self.contents.is_module),
                model_config=(MODULE_OPTIONS if self.contents.is_module else OPTIONS) | self.options,
                pip_requirements=self.requirements,
            )
