"""Labelled texts in other tools' layouts are read rightly, or refused with a flag or a fix."""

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
    "intent-and-response.csv": {"answer_column": "intent"},
    "label-name.jsonl": {"answer_column": "label_text"},
    "prodigy-binary.jsonl": {"answer_column": "answer", "context_column": "label"},
    "prodigy-choice.jsonl": {"answer_column": "accept"},
    "spacy-cats.jsonl": {"choices_column": "cats"},
    "tracker-comment.csv": {"question_column": "Description"},
}
CASES_TO_RESHAPE = {"fasttext.txt": "plain labels", "span-offsets.jsonl": "marked text"}


def test_each_shared_file_is_read_as_expected_or_names_its_flag(shared):
    folder = shared / "cases/files-3"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if name in CASES_TO_RESHAPE:
            with pytest.raises(InputError, match=CASES_TO_RESHAPE[name]):
                load(folder / name, require_answers=False)
            continue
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
    "a ticket's usual columns": {
        "id": range(12),
        "channel": ["mail", "chat"] * 6,
        "priority": NUMBERS,
        "resolved": IS_RIGHT,
        "label": LABELS,
    },
    "a call's seconds": {"start": range(0, 360, 30), "utc_offset": NUMBERS, "label": LABELS},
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
    "numbers beside names": (
        {"text": TEXTS, "target": NUMBERS, "category": LABELS},
        {"answer_column": "category"},
    ),
    "two columns of unusual names": (
        {"text": TEXTS, "class_no": NUMBERS, "class_title": LABELS},
        {"answer_column": "class_title"},
    ),
    "a text that names the class": (
        {"Subject": TEXTS, "Text": NOTES, "Queue": LABELS},
        {"question_column": "Subject", "context_column": "none"},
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
        load(path, require_answers=False)
    assert first(path, **flags) == (TEXTS[0], "repairs")


@pytest.mark.parametrize(
    ("column", "verdicts", "gold"),
    [
        ("answer", VERDICTS, "reject"),
        ("decision", VERDICTS, "reject"),
        ("is_correct", IS_RIGHT, "false"),
        ("reaction", ["thumbs_up" if right else "thumbs_down" for right in IS_RIGHT], "thumbs_down"),
    ],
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


@pytest.mark.parametrize(
    "labels", [["approve", "reject"] * 6, [f"Send this to the {label} desk today" for label in LABELS]]
)
def test_a_label_is_read_whatever_its_wording(labels):
    path = saved({"text": TEXTS, "label": labels, "channel": ["mail", "chat"] * 6, "category": LABELS})
    assert first(path) == (TEXTS[0], labels[0])


def test_a_rating_is_found_among_other_columns_that_recur():
    assert first(saved({"text": TEXTS, "verified": IS_RIGHT, "star_rating": [4, 1, 5] * 4}))[1] == "4"


def test_flags_that_are_named_as_the_answer_are_a_record():
    cats = [{team: team == label for team in TEAMS} for label in LABELS]
    dataset = load(saved({"text": TEXTS, "cats": cats}), data_options(answer_column="cats"))
    assert [field.name for field in dataset.fields] == TEAMS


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
    assert first(saved({"text": texts, "answer": numbers, "desk": ["a", "b"] * 150}))[1] == "0"
    with pytest.raises(InputError, match="'label', 'label_name'"):
        load(saved({"text": texts, "label": numbers, "label_name": [TEAMS[n] for n in numbers]}))


CODES = {
    "offsets in a list": {"label": [[[4, 8, "THING"]]] * 12},
    "offsets as text": {"label": ["[(4, 8, 'THING')]"] * 12},
    "offsets in objects": {"annotations": [[{"start": 4, "end": 8, "label": label}] for label in LABELS]},
    "offsets in columns": {"from": [0, 4, 9, 17] * 3, "to": [3, 8, 16, 24] * 3, "label": LABELS},
    "one-hot vectors": {"label": [[int(team == label) for team in TEAMS] for label in LABELS]},
    "a column for each class": {team: [int(team == label) for label in LABELS] for team in TEAMS},
    "a score for each class": {"cats": [{t: 0.9 if t == label else 0.05 for t in TEAMS} for label in LABELS]},
}


@pytest.mark.parametrize("layout", CODES)
def test_numbers_that_stand_for_the_answer_are_refused(layout):
    with pytest.raises(InputError, match=r"offsets into the text, or a flag.*answer_column="):
        load(saved({"text": TEXTS, **CODES[layout]}), require_answers=False)


@pytest.mark.parametrize("lists", [[[0, 2], [1], [2]] * 4, [[n, n] for n in range(12)]])
def test_class_numbers_and_numbers_from_the_text_are_no_code(lists):
    assert first(saved({"text": TEXTS, "labels": lists}))[1].startswith("0")


@pytest.mark.parametrize(
    "line", ["__label__{1} {0}", "{0}\t__label__{1}", "{0} #{1}", "{1} {0}", "[{1}] {0}"]
)
def test_lines_that_carry_their_labels_are_refused(line):
    path = saved("".join(line.format(text.replace(",", ""), label) + "\n" for text, label in PAIRS), "q.txt")
    with pytest.raises(InputError, match="plain labels in another"):
        load(path, require_answers=False)
    kept = load(path, data_options(question_column="1", answer_column="none"), require_answers=False)
    assert len(kept.examples) == 12


@pytest.mark.parametrize("header", [[], [["utt", "kind"]]])
def test_json_arrays_may_have_a_header_of_any_names(header):
    assert first(saved(json.dumps([*header, *PAIRS]), "q.json")) == PAIRS[0]


def test_texts_under_their_classes_are_refused_with_the_shape_to_write():
    path = saved(json.dumps({"complaint": TEXTS[:6], "praise": TEXTS[6:]}), "q.json")
    with pytest.raises(InputError, match="write a row for each text"):
        load(path, require_answers=False)


@pytest.mark.parametrize("header", ["", "class,title,text\n"])
def test_a_column_s_number_is_not_taken_for_a_class_number(header):
    rows = "".join(f'{3 - n},News,"{text}"\n' for n, text in zip(NUMBERS, TEXTS, strict=True))
    dataset = load(saved(header + rows, "q.csv"), data_options(question_column="3", answer_column="1"))
    assert [(e.question.text, e.answer) for e in dataset.examples] == list(zip(TEXTS, "321" * 4, strict=True))
