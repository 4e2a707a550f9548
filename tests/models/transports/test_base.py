import email.utils
import time

import pytest

from manyways.models.transports.base import RawReply, read_completion
from manyways.models.transports.failures import AttemptFailed, FailureKind, from_status


def completion(content, usage=None, finish="stop", **fields):
    choice = {"message": {"content": content, **fields}, "finish_reason": finish}
    return read_completion({"choices": [choice], "usage": usage})


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<think>12 or 15</think>\n\n7", "7"),
        ("12 or 15</think>7", "7"),
        ("<think>Try 12, or perhaps 15 because", ""),
        ("The tag <think> ends with </think>.", "The tag <think> ends with </think>."),
        ([{"type": "thinking", "thinking": "12"}, {"type": "text", "text": "7"}], "7"),
        ("half an emoji \ud83d", "half an emoji ?"),
        (None, ""),
    ],
)
def test_text_leaves_thoughts_out(content, text):
    assert completion(content, reasoning_content="15").text == text


def test_refusals_and_filters_are_marked():
    assert completion(None, refusal="I cannot.").filtered
    assert completion("The ans", finish="content_filter").filtered
    assert not completion("7", refusal=None).filtered


@pytest.mark.parametrize(
    ("content", "written", "kept"),
    [
        ("It is 7", ["It", " is", " 7", ""], ["It", " is", " 7"]),
        ("\n7", ["<think>", "7", "?", "</think>", "7", "<|im_end|>"], ["7"]),
        ("<think>8</think>\n\n7", ["<think>", "8", "</think>", "\n\n7"], ["\n\n7"]),
        ("{}", ["```json", "{", "}", "```"], ["{", "}"]),
        ("数 7", ["\\xe6", "\\x95\\xb0", " 7"], ["\\xe6", "\\x95\\xb0", " 7"]),
    ],
)
def test_only_the_tokens_of_the_text_keep_their_log_probabilities(content, written, kept):
    tokens = tuple((token, -float(place)) for place, token in enumerate(written))
    found = RawReply(content, 1, 1, tokens=tokens).text_tokens
    assert [token for token, _ in found] == kept
    assert found[-1][1] == -max(place for place, token in enumerate(written) if token == kept[-1])


def test_truncation_is_marked():
    assert [completion("12", finish=finish).truncated for finish in ("length", "stop", None)] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 107}, (5, 102)),
        ({"prompt_tokens": 0, "completion_tokens": 0}, (None, None)),
        ({"prompt_tokens": 5, "completion_tokens": None}, (5, None)),
        ({"prompt_tokens": -1, "completion_tokens": float("nan")}, (None, None)),
        ("none", (None, None)),
    ],
)
def test_token_counts(usage, counts):
    read = completion("7", usage)
    assert (read.prompt_tokens, read.completion_tokens) == counts


@pytest.mark.parametrize(
    "body",
    [
        [],
        {},
        {"choices": None},
        {"choices": [None]},
        {"choices": [{"message": None}]},
        {"choices": [{"message": {"content": 7}}]},
        {"choices": [{"message": {"content": "hal"}, "finish_reason": "error"}]},
    ],
)
def test_a_body_without_a_whole_message_is_a_fault(body):
    with pytest.raises(AttemptFailed) as caught:
        read_completion(body)
    assert caught.value.kind is FailureKind.BROKEN


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "3"}, 3),
        ({"retry-after-ms": "250"}, 0.25),
        ({"Retry-After": "soon"}, None),
        ({}, None),
    ],
)
def test_retry_after(headers, seconds):
    assert from_status(429, "", headers).retry_after == seconds


def test_retry_after_as_a_date():
    date = email.utils.formatdate(time.time() + 60, usegmt=True)
    assert from_status(429, "", {"Retry-After": date}).retry_after == pytest.approx(60, abs=5)


def test_a_wait_may_be_asked_for_in_the_body():
    assert from_status(429, '{"error": {"details": [{"retryDelay": "40s"}]}}', {}).retry_after == 40


def test_a_quota_per_minute_is_not_an_empty_account():
    assert (
        from_status(429, "You exceeded your current quota. Please retry in 9s.", {}).kind
        is FailureKind.THROTTLED
    )


@pytest.mark.parametrize(
    ("value", "kept"), [(-0.5, True), (1e-7, True), (9999.0, False), (float("nan"), False)]
)
def test_numbers_that_are_not_log_probabilities_are_dropped(value, kept):
    logprobs = {"Yes": value, "No": -1.0}
    assert RawReply("Yes", 1, 1, logprobs=logprobs).sound_logprobs == (logprobs if kept else None)
