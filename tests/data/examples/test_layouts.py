"""Labelled texts in other tools' layouts are read rightly, or refused with the flag that reads them."""

import json
from pathlib import Path

import pytest

from manyways.core.errors import InputError
from manyways.data.loading import load
from manyways.data.options import data_options

TEXTS = [f"The oven stopped heating, after {n} weeks." for n in range(12)]
TEAMS = ["repairs", "returns", "sales"]
LABELS = TEAMS * 4
NUMBERS = [0, 1, 2] * 4
OFFERED = ["sales", "returns"] * 6
IS_RIGHT = [offered == label for offered, label in zip(OFFERED, LABELS, strict=True)]
VERDICTS = ["accept" if right else "reject" for right in IS_RIGHT]
REPLIES = [f"Thanks for writing, we will answer within {n} days." for n in range(12)]
NOTES = [f"Kim passed this on to {label.title()} after call {n}" for n, label in enumerate(LABELS)]
PAIRS = list(zip(TEXTS, LABELS, strict=True))


def saved(content, name="q.jsonl"):
    """Save columns as JSON Lines, and a text as it is."""
    if isinstance(content, dict):
        rows = zip(*content.values(), strict=True)
        content = "".join(json.dumps(dict(zip(content, row, strict=True))) + "\n" for row in rows)
    Path(name).write_text(content, encoding="utf-8")
    return name


def first(path, **flags):
    example = load(path, data_options(**flags)).examples[0]
    return (*example.question.inputs.values(), example.answer)


FLAGS_OF_CASES = {
    "fasttext.txt": {"separator": "space"},
    "intent-and-response.csv": {"answer_column": "intent"},
    "prodigy-binary.jsonl": {"answer_column": "answer", "context_column": "label"},
    "prodigy-choice.jsonl": {"answer_column": "accept"},
    "tracker-comment.csv": {"question_column": "Description"},
}


def test_each_shared_file_is_read_as_expected_or_names_its_flag(shared):
    folder = shared / "cases/files-3"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        flags = FLAGS_OF_CASES.get(name, {})
        for flag in flags:
            assert expected["may_refuse"], name
            with pytest.raises(InputError, match=f"{flag}="):
                load(folder / name)
        dataset = load(folder / name, data_options(**flags))
        question, gold = dataset.examples[0].question, dataset.examples[0].answer
        shown = "\n".join([*question.inputs.values(), *question.choices, *dataset.labels])
        assert (len(dataset.examples), question.text) == (expected["rows"], expected["first_question"]), name
        gold = question.choices["ABC".index(gold)] if question.choices else gold
        assert gold.replace(" | ", ", ") == expected["first_answer"], name
        assert expected.get("must_contain", "") in shown, name
        assert expected.get("must_not_contain", "\0") not in shown, name


READ = {
    "numbers beside names": {"label": NUMBERS, "label_text": LABELS},
    "numbers saved as floats": {"label": [float(n) for n in NUMBERS], "label_name": [*LABELS[:-1], " Sales"]},
    "numbers beside a category": {"target": NUMBERS, "category": LABELS},
    "a flag for each class": {"cats": [{team: float(team == label) for team in TEAMS} for label in LABELS]},
    "flags under a usual name": {"labels": [{team: team == label for team in TEAMS} for label in LABELS]},
    "a class beside slots": {
        "intents": [[label] for label in LABELS],
        "slots": [{"type": n} for n in NUMBERS],
    },
    "a model's graded predictions": {"label": LABELS, "predicted": OFFERED, "is_correct": IS_RIGHT},
    "coarser classes": {"label": LABELS, "coarse_label": ["a", "b", "b"] * 4},
    "a review that rejects nothing": {"label": LABELS, "approved": [True] * 12},
    "a note that names the class": {"last_update": NOTES, "queue": LABELS},
    "a stock text for each class": {
        "desk": [f"Goes to the desk on floor {n}" for n in NUMBERS],
        "label": LABELS,
    },
}


@pytest.mark.parametrize("layout", READ)
def test_the_class_is_found_and_only_the_text_is_shown(layout):
    assert first(saved({"text": TEXTS, **READ[layout]})) == (TEXTS[0], "repairs")


REFUSED = {
    "a reply beside an intent": (
        {"instruction": TEXTS, "intent": LABELS, "response": REPLIES},
        {"answer_column": "intent"},
    ),
    "a short stock reply": (
        {"text": TEXTS, "intent": LABELS, "output": ["Noted.", "Will do.", "On it."] * 4},
        {"answer_column": "intent"},
    ),
    "a status as the answer": (
        {"text": TEXTS, "chosen": LABELS, "answer": ["done"] * 12},
        {"answer_column": "chosen"},
    ),
    "a label deep in a slot": (
        {"text": TEXTS, "act": LABELS, "slots": [{"item": {"label": label}} for label in OFFERED]},
        {"answer_column": "act"},
    ),
    "numbers beside what may be names": (
        {"text": TEXTS, "label": NUMBERS, "desk": LABELS},
        {"answer_column": "desk"},
    ),
    "a later comment": (
        {"Summary": TEXTS, "Labels": LABELS, "Comment": NOTES},
        {"question_column": "Summary"},
    ),
    "names that do not match the numbers": (
        {"text": TEXTS, "label": NUMBERS, "label_text": [*LABELS[:-1], "repairs"]},
        {"answer_column": "label_text"},
    ),
    "a subject with the class": (
        {"subject": [f"[{label.upper()}] ticket" for label in LABELS], "body": TEXTS, "queue": LABELS},
        {"context_column": "none"},
    ),
    "tags before the text": (
        "".join(f"__label__{label} {text}\n" for text, label in PAIRS),
        {"separator": "space"},
    ),
    "tags after the text": ("".join(f"{text} #{label}\n" for text, label in PAIRS), {"separator": "space"}),
    "a plain word before the text": (
        "".join(f"{label} {text}\n" for text, label in PAIRS),
        {"separator": "space"},
    ),
    "splits of pairs": (json.dumps({"train": PAIRS, "test": PAIRS[1:]}), {"split": "train"}),
    "splits of columns": (
        json.dumps({split: {"text": TEXTS, "label": LABELS} for split in ("train", "test")}),
        {"split": "train"},
    ),
    "pairs with the label first": (
        json.dumps({"train": [pair[::-1] for pair in PAIRS]}),
        {"question_column": "2"},
    ),
}


@pytest.mark.parametrize("layout", REFUSED)
def test_a_file_with_two_readings_is_refused_with_the_flag_that_reads_it(layout):
    content, flags = REFUSED[layout]
    path = saved(content, "q.json" if str(content).startswith("{") else "q.txt")
    with pytest.raises(InputError, match=f"{next(iter(flags))}="):
        load(path)
    assert first(path, **flags) == (TEXTS[0], "repairs")


@pytest.mark.parametrize(
    ("column", "verdicts", "gold"),
    [("answer", VERDICTS, "reject"), ("decision", VERDICTS, "reject"), ("is_correct", IS_RIGHT, "false")],
)
def test_a_label_that_was_only_offered_is_no_gold_answer(column, verdicts, gold):
    path = saved({"text": TEXTS, "label": OFFERED, column: verdicts})
    with pytest.raises(InputError, match=f"answer_column='{column}' and context_column='label'"):
        load(path)
    assert first(path, answer_column=column, context_column="label") == ("sales", TEXTS[0], gold)


def test_a_comment_is_the_question_beside_a_rating_but_not_after_a_ticket_s_label():
    titles = [f"Oven {n}" for n in range(12)]
    assert first(saved({"title": titles, "rating": NUMBERS, "comment": TEXTS})) == ("Oven 0", TEXTS[0], "0")
    with pytest.raises(InputError, match=r"'title', 'comment'.*question_column="):
        load(saved({"title": titles, "label": LABELS, "comment": NOTES}))


def test_choosing_half_of_a_reviewed_file_gets_a_notice(caplog):
    path = saved({"text": TEXTS, "label": OFFERED, "answer": VERDICTS})
    first(path, answer_column="answer")
    assert "context_column='label'" in caplog.text
    first(path, answer_column="label")
    assert "'answer' rejects some rows" in caplog.text


def test_a_row_of_flags_may_set_no_class():
    cats = [{"repairs": int(n == 0), "vip": int(n < 2)} for n in NUMBERS]
    path = saved({"text": TEXTS, "cats": cats})
    dataset = load(path, data_options(answer_column="cats", answer_type="list"))
    assert [example.answer for example in dataset.examples[:3]] == ["repairs | vip", "vip", "[]"]


def test_an_option_is_picked_by_its_id():
    options = [{"id": f"t{n}", "text": team} for n, team in enumerate(TEAMS)]
    picked = [[f"t{2 - n}"] for n in NUMBERS]
    path = saved({"text": TEXTS, "options": [options] * 12, "accept": picked, "answer": ["accept"] * 12})
    with pytest.raises(InputError, match="'answer', 'accept'"):
        load(path)
    assert first(path, answer_column="accept") == (TEXTS[0], "C")


def test_the_first_rows_of_a_sorted_file_settle_nothing():
    texts, numbers = [f"Ticket {n}" for n in range(300)], [0] * 150 + [1] * 150
    assert first(saved({"text": texts, "label": numbers, "topic": ["news"] * 299 + ["art"]}))[1] == "0"
    assert first(saved({"text": texts, "label": numbers, "desk": ["a", "b"] * 150}))[1] == "0"
    assert (
        first(saved({"text": texts, "label": numbers, "label_name": [TEAMS[n] for n in numbers]}))[1]
        == "repairs"
    )


@pytest.mark.parametrize(
    "span",
    [
        [[4, 8, "THING"]],
        "[(4, 8, 'THING')]",
        [[4, 8]],
        [{"start_offset": 4, "end_offset": 8, "label": "THING"}],
        [{"result": [{"value": {"start": 1, "end": 2, "text": "oven", "labels": ["THING"]}}]}],
    ],
)
def test_offsets_are_read_as_the_text_that_they_mark(span):
    assert first(saved({"text": TEXTS, "annotations": [span] * 12})) == (TEXTS[0], "oven")


def test_offsets_that_cut_words_are_refused_and_plain_pairs_are_numbers():
    with pytest.raises(InputError, match=r"line 1.*do not mark whole words"):
        load(saved({"text": TEXTS, "label": [[[1, 2, "THING"]]] * 12}))
    assert first(saved({"question": TEXTS, "answer": [[1, 2]] * 12}), answer_type="list")[1] == "1 | 2"


def test_a_line_may_have_several_tags_or_keep_them():
    path = saved("".join(f"__label__{label} __label__vip {text}\n" for text, label in PAIRS), "q.txt")
    assert set(first(path, separator="space")[1].split(" | ")) == {"repairs", "vip"}
    kept = load(path, data_options(question_column="1"), require_answers=False)
    assert kept.examples[0].question.text.startswith("__label__repairs")


@pytest.mark.parametrize("header", ["", "class,title,text\n"])
def test_a_column_s_number_is_not_taken_for_a_class_number(header):
    rows = "".join(f'{3 - n},News,"{text}"\n' for n, text in zip(NUMBERS, TEXTS, strict=True))
    dataset = load(saved(header + rows, "q.csv"), data_options(question_column="3", answer_column="1"))
    assert [(e.question.text, e.answer) for e in dataset.examples] == list(zip(TEXTS, "321" * 4, strict=True))
