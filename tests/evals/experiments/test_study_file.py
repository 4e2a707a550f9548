from pathlib import Path

import pytest

from manyways.core.errors import InputError
from manyways.evals.experiments.study_file import BUNDLED, read_study
from manyways.evals.experiments.study_set import ANALYSES

START = "version: 1\ndata: [gsm8k]\n"


def test_the_papers_studies_hold_every_analysis():
    assert set(BUNDLED) == {"auto-evolve", "format-adapter", "live-3b", "live-gsm8k"}
    papers = {*read_study("auto-evolve").analyses, *read_study("format-adapter.yaml").analyses}
    assert papers == set(ANALYSES) - {"size-by-depth"}  # which is in neither paper


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a study file"),
        ("- a list", "not a study file"),
        ("version: 2\nnew: 1", "Upgrade"),
        ("version: [", "as YAML"),
        (START, "`methods`: Field required"),
        (START + "methods: cot", "should be a list"),
        (START + "methods: [cto]", "'cto' is not one of auto, "),
        (START + "methods: []\nanalyses: [depth]", "refine-depth"),
        (START + "methods: []\nmethod_settings: {sc: {}}", "'sc' is not one of"),
        (START + "methods: []\nseed: 3", "no key `seed`.*seeds"),
        (START + "methods: [auto]\nequal_tokens: true", "needs the methods auto and self-consistency"),
        ("version: 1\nmethods: []\ndata: [{source: gsm8k, rows: 3}]", "no key `data.0.rows`.*dev_limit"),
        ("version: 1\nmethods: []\ndata: [{source: gsm8k, limit: 0}]", "data.0.limit"),
    ],
)
def test_a_wrong_file_is_explained(text, message):
    Path("mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_study("mine.yaml")


def test_an_unknown_name_lists_the_studies():
    with pytest.raises(InputError, match="auto-evolve, format-adapter, live-3b, live-gsm8k"):
        read_study("evolve")


def test_data_is_found_beside_the_file():
    Path("work").mkdir()
    Path("work/sums.csv").touch()
    Path("work/mine.yaml").write_text("version: 1\nmethods: []\ndata: [sums.csv, gsm8k]")
    study = read_study("work/mine.yaml")
    assert (study.name, [entry.source for entry in study.data]) == ("mine", ["work/sums.csv", "gsm8k"])


def test_flags_come_before_a_methods_settings_and_those_before_the_studys():
    settings = read_study("format-adapter").settings_by_method(7, {"formats": "3"})
    assert (settings["self-consistency"].samples, settings["dtv"].samples) == (15, None)
    assert (settings["format-adapter"].formats, settings["auto"].seed) == (3, 7)
