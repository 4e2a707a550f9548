"""A reply store, its export, a study's folder and an Optuna storage, as version 2 wrote them."""

import shutil

import optuna

import manyways
from support.released import V2, assert_predicts, narrowed, read_json, study_cells

TABLE = V2 / "study" / "results" / "sums-jsonl.dev.jsonl"


def held(cli):
    models = cli("store --json").json["models"]
    return {each["model"]: {"replies": each["replies"], "tokens": each["tokens"]} for each in models}


def test_the_store_holds_every_reply(cli, stored):
    stored()
    assert held(cli) == read_json(V2 / "store.json")


def test_an_export_is_imported_whole_and_answers_a_program(cli, offline):
    cli("store import", V2 / "replies.jsonl.gz")
    assert held(cli) == read_json(V2 / "store.json")
    for name in ("auto.json", "ladder.json", "verifier.json"):
        case = read_json(V2 / "calls" / name)["cases"][0]
        program = manyways.load(V2 / "programs" / name, max_calls=0)
        assert_predicts(program(**case["inputs"]), case["prediction"])


def test_a_studys_tables_are_recomputed_from_its_outcomes(cli):
    old = study_cells(read_json(V2 / "study" / "recomputed.json")["sections"])
    new = study_cells(cli("study --json", V2 / "study" / "results" / "outcomes.csv").json["sections"])
    assert narrowed(new, old) == old


def test_a_studys_program_answers_from_the_replies_in_its_folder(cli, offline):
    results = V2 / "study" / "results"
    cli("store import", results / "replies.jsonl.gz")
    program, data = results / "sums-jsonl.program.json", V2 / "study" / "sums.jsonl"
    rows = [line.split(",") for line in (results / "outcomes.csv").read_text().splitlines()]
    grades = [float(row[3]) for row in rows if row[2] == "auto"]
    assert cli("eval --max-calls 0 --json", program, data).json["accuracy"] == sum(grades) / len(grades)


def test_a_study_goes_on_in_its_old_folder(cli, online):
    online(lambda _: "Answer: 1000")
    shutil.copytree(V2 / "study", "study")
    result = cli("study study/study.yaml --out study/results --model seeded --json").json
    assert read_json("study/results/results.json")["sections"] == result["sections"]


def test_a_search_on_a_recorded_table_leaves_an_old_optuna_study_untouched(cli, restore):
    def studies():
        storage = optuna.storages.get_storage("sqlite:///study.db")
        names = optuna.get_all_study_names(storage)
        return {name: optuna.load_study(study_name=name, storage=storage).trials for name in names}

    restore(V2 / "optuna.sql", "study.db")
    ((name, trials),) = studies().items()
    result = cli("tune --no-track --trials 5 --seed 1 --set storage=sqlite:///study.db --json", TABLE).json
    new = studies()
    assert (len(trials), new.pop(name)) == (3, trials)
    assert len(new) == 1
    assert result["dev_questions"] == len(TABLE.read_text().splitlines())
