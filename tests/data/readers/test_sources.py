"""Named benchmarks. The hub is stood in for by `datasets` objects with the hub's columns."""

import csv
from pathlib import Path

import datasets
import pytest

from manyways.core.errors import InputError, ManywaysError
from manyways.data.loading import from_python, load
from manyways.data.options import Columns, DataOptions

GPQA = [
    {"Question": f"Q{n}?", "Correct Answer": "right\n", "Record ID": f"r{n}"}
    | {f"Incorrect Answer {k}": f"wrong {k}" for k in (1, 2, 3)}
    for n in range(30)
]


@pytest.fixture
def hub(monkeypatch):
    """Maps (id, config, split) to rows, or to the error that loading them raises."""
    content = {}

    def load_dataset(path, name=None, *, split=None, data_dir=None, revision=None):
        found = content[path, name or f"{revision}/{data_dir}", split]
        if isinstance(found, Exception):
            raise found
        return datasets.Dataset.from_list(found) if isinstance(found, list) else found

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    return content


@pytest.mark.parametrize(
    ("name", "path", "count", "kind", "first_id"),
    [
        ("gsm8k", "gsm8k/test.jsonl", 1319, "number", "gsm8k-test-0"),
        ("gsm8k:train", "gsm8k/train.jsonl.gz", 7473, "number", "gsm8k-train-0"),
        ("MATH-500", "math500/test.jsonl", 500, "math", "test/precalculus/807.json"),
        ("arc-challenge", "arc_challenge", 1172, "choice", "Mercury_7175875"),
        ("arc-challenge:validation", "arc_challenge/hf_validation.jsonl", 299, "choice", "Mercury_SC_407695"),
        ("bbh/ruin_names", "bbh/ruin_names.json", 250, "choice", "bbh-ruin_names-0"),
        ("bbh", "bbh", 6511, "text", "bbh-boolean_expressions-0"),
        ("wikitq", "wikitablequestions/data/pristine-unseen-tables.tsv", 4344, "list", "nu-0"),
    ],
)
def test_a_benchmark_reads_the_same_by_name_and_by_path(shared, name, path, count, kind, first_id):
    folder = shared / "data/benchmarks"
    named, by_path = load(name, DataOptions(data_dir=folder)), load(folder / path)
    assert (len({e.id for e in named.examples}), named.examples[0].id) == (count, first_id)
    assert named.answer_type == by_path.answer_type == kind
    assert [(e.question, e.answer) for e in named.examples] == [
        (e.question, e.answer) for e in by_path.examples
    ]


def test_a_limit_on_bbh_draws_on_every_task(shared):
    dataset = load("bbh", DataOptions(data_dir=shared / "data/benchmarks", limit=27))
    assert len({example.group for example in dataset.examples}) == 27


def test_wikitq_tables_and_escapes(tmp_path):
    for folder in ("data", "csv/200-csv"):
        (tmp_path / folder).mkdir(parents=True)
    Path("csv/200-csv/1.tsv").write_text('Name\tTop\\nspeed\nA\\pB\t"5"\n')
    questions = Path("data/pristine-unseen-tables.tsv")
    questions.write_text("id\tutterance\tcontext\ttargetValue\nnu-0\twho?\tcsv/200-csv/1.csv\tA|B\n")
    example = load(tmp_path).examples[0]
    assert example.question.grid.rows == (("A|B", '"5"'),)
    assert example.question.inputs["context"] == '| Name | Top speed |\n| --- | --- |\n| A\\|B | "5" |'
    assert example.answer == "A | B"
    questions.write_text(questions.read_text().replace("csv/200", "csv/../csv/200"))
    with pytest.raises(InputError, match="names the table"):
        load(tmp_path)


def test_gsm8k_from_the_hub(hub):
    hub["openai/gsm8k", "main", "test"] = [{"question": "How many?", "answer": "2 * 600\n#### 1,200"}]
    assert load("gsm8k").examples[0].answer == "1,200"


def test_arc_s_numbered_labels_become_letters(hub):
    choices = {"text": ["2", "1", "3"], "label": ["1", "2", "3"]}
    rows = [{"id": "x", "question": "Which?", "choices": choices, "answerKey": "2"}]
    hub["allenai/ai2_arc", "ARC-Challenge", "test"] = rows
    assert load("arc-challenge").examples[0].answer == "B"


def test_a_script_data_set_is_read_from_its_parquet_branch(hub):
    name, table = "stanfordnlp/wikitablequestions", {"header": ["a"], "rows": [["1"]], "name": "t"}
    hub[name, "random-split-1", "test"] = RuntimeError("Dataset scripts are no longer supported")
    rows = [{"id": "nu-0", "question": "Which?", "answers": ["1", "2"], "table": table}]
    hub[name, "refs/convert/parquet/random-split-1", "test"] = rows
    example = load("wikitq").examples[0]
    assert (example.answer, example.question.grid.header) == ("1 | 2", ("a",))


def test_gpqa_is_shuffled_by_the_seed(hub, tmp_path):
    hub["Idavidrein/gpqa", "gpqa_main", "train"] = GPQA
    with Path("gpqa_main.csv").open("w", newline="") as file:
        csv.writer(file).writerows([GPQA[0], *(row.values() for row in GPQA)])
    examples = load("gpqa").examples
    assert {e.question.choices["ABCD".index(e.answer)] for e in examples} == {"right"}
    assert {e.answer for e in examples} == set("ABCD")
    assert examples == load("gpqa", DataOptions(data_dir=tmp_path)).examples
    assert examples != load("gpqa", DataOptions(seed=1)).examples


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (datasets.exceptions.DatasetNotFoundError("It is a gated dataset on the Hub."), "Accept its terms"),
        (ConnectionError("Couldn't reach it"), "data_dir="),
    ],
)
def test_hub_failures_say_what_to_do(hub, error, message):
    hub["Idavidrein/gpqa", "gpqa_main", "train"] = error
    with pytest.raises(ManywaysError, match=message):
        load("gpqa")


def test_a_hub_split_whose_labels_are_hidden_is_not_the_default(hub):
    def split(*labels):
        rows = datasets.Dataset.from_dict({"text": ["Fine.", "Awful."], "label": labels})
        return rows.cast_column("label", datasets.ClassLabel(names=["bad", "good"]))

    hub["some/reviews", "short", None] = {
        "train": split(0, 1),
        "validation": split(1, 0),
        "test": split(-1, -1),
    }
    assert load("hf:some/reviews/short").name == "hf:some/reviews/short:validation"


def test_any_hub_data_set_with_class_labels_by_name(hub):
    rows = datasets.Dataset.from_dict({"review": ["Fine.", "Awful."], "label": [1, 0]})
    rows = rows.cast_column("label", datasets.ClassLabel(names=["bad", "good"]))
    hub["some/reviews", "short", None] = {"train": rows}
    options = DataOptions(columns=Columns(question="review"))
    dataset = load("hf:some/reviews/short", options)
    assert [example.answer for example in dataset.examples] == ["good", "bad"]
    assert from_python(rows, options).examples == dataset.examples


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("gsm8", "Did you mean gsm8k"),
        ("gsm8k:dev", "test or train"),
        ("bbh/nav", "navigate"),
        ("hf:", "OWNER/NAME"),
        ("absent.csv", "does not exist"),
        (".", "is a folder"),
    ],
)
def test_an_unknown_source_is_explained(source, message):
    Path("test.jsonl").write_text('{"question": "Not GSM8K?", "answer": "1"}\n')
    with pytest.raises(InputError, match=message):
        load(source)
