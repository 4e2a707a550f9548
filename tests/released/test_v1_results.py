"""A study's results folder and an Optuna storage, as version 1 wrote them."""

import json
import shutil
from pathlib import Path

import optuna

from support.released import study_cells


def test_a_studys_tables_are_recomputed_from_its_outcomes(cli, v1):
    old = study_cells(json.loads((v1 / "study" / "recomputed.json").read_text())["sections"])
    new = study_cells(cli("study --json", v1 / "study" / "results" / "outcomes.csv").json["sections"])
    assert {place: new.get(place) for place in old} == old


def test_a_study_goes_on_in_its_old_folder(cli, served, v1):
    """The folder's page is cut down to its stamp, which is what marks it as ours."""
    served(lambda _: "Answer: 1000")
    shutil.copytree(v1 / "study", "study")
    result = cli("study study/study.yaml --out study/results --model mock --json").json
    assert json.loads(Path("study/results/results.json").read_text())["sections"] == result["sections"]


def test_an_optuna_storage_keeps_its_trials_and_takes_more(cli, restore, v1):
    def trials():
        names = optuna.get_all_study_names("sqlite:///study.db")
        studies = (optuna.load_study(study_name=name, storage="sqlite:///study.db") for name in names)
        return [(trial.params, trial.values) for study in studies for trial in study.trials]

    restore(v1 / "optuna.sql", "study.db")
    old = trials()
    cli("tune --no-track --trials 5 --set storage=sqlite:///study.db", v1 / "recorded.jsonl")
    new = trials()
    assert len(old) == 3 < len(new)
    assert all(trial in new for trial in old)
