"""A study file of version 1. Never rewrite it: add a folder."""

from pathlib import Path

import yaml

from manyways.evals.studies.file import read_study

STUDY = Path(__file__).with_name("v1") / "study.yaml"


def test_the_study_opens_whole():
    old = yaml.safe_load(STUDY.read_text())
    old["data"][0] = {"source": str(STUDY.with_name("questions.jsonl"))}
    assert read_study(str(STUDY)).model_dump(mode="json", exclude_unset=True) == old


def test_its_settings_reach_their_methods():
    settings = read_study(str(STUDY)).settings_by_method(0, {})
    assert (settings["format-adapter"].formats, settings["self-consistency"].samples) == (3, 4)
