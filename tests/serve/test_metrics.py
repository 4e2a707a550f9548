import json
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

import manyways
from manyways.core.task import AnswerField, Task
from manyways.programs.mix import Mix
from support.routing import Router, tickets
from support.server import Scripted
from support.world import World

KEY = {"authorization": "Bearer none"}


def scrape(endpoint):
    response = endpoint.http.get(endpoint.url.replace("/v1", "/metrics"), headers=KEY)
    families = text_string_to_metric_families(response.raise_for_status().text)
    return {
        " ".join([sample.name.removeprefix("manyways_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


def named(found, prefix):
    return {name.removeprefix(prefix): value for name, value in found.items() if name.startswith(prefix)}


def test_requests_cost_and_abstentions_are_counted_behind_the_key_with_no_clients_text(serve):
    prices = {"input_cost_per_token": 0.01, "output_cost_per_token": 0.02}
    endpoint = serve("--api-key none --min-confidence 0.9", World(usual=1.0, usage=(11, 7)), **prices)
    endpoint.client.responses.create(model="planted", input="planted: What is 2 plus 3?")
    replies = iter("556")
    endpoint.model.script = lambda _: Scripted(f"Answer: {next(replies)}", usage=(11, 7))
    endpoint.ask()
    endpoint.http.post("responses", json={"input": "planted"})
    endpoint.http.post("responses?planted", json={"planted": 1}, headers=KEY)
    endpoint.http.get("planted", headers=KEY)

    found = scrape(endpoint)
    assert named(found, "requests_total ") == {
        "200 /v1/responses": 1,
        "200 /v1/chat/completions": 1,
        "401 /v1/responses": 1,
        "400 /v1/responses": 1,
    }
    assert found["request_duration_seconds_count /v1/responses"] == 3
    counts = (
        "questions",
        "abstentions",
        "no_call_answers",
        "fallbacks",
        "model_calls",
        "tokens",
        "cost_dollars",
    )
    assert [found[f"{name}_total"] for name in counts] == pytest.approx([2, 1, 0, 0, 6, 108, 1.5])
    assert (found["confidence_bucket 0.7"], found["confidence_count"]) == (1, 2)
    assert not [name for name in found if "planted" in name or name.startswith(("classes", "compile"))]
    assert endpoint.http.get(endpoint.url.replace("/v1", "/metrics")).status_code == 401

    other = serve()
    other.ask()
    assert scrape(other)["questions_total"] == 1
    assert "cost_dollars_total" not in scrape(other)


def test_only_a_records_known_classes_are_labels(serve):
    fields = (
        AnswerField("name"),
        AnswerField("paid", "yes_no", "bool"),
        AnswerField("kind", "text", labels=("a", "b"), labels_inferred=True),
        AnswerField("tags", "list", "list", labels=("x", "y")),
    )
    reply = json.dumps({"name": "planted", "paid": True, "kind": "planted", "tags": ["x", "y"]})
    endpoint = serve(script=lambda _: reply, task=Task("Read.", "record", fields=fields), votes=1)
    assert endpoint.ask("A note").manyways["answer"]["kind"] == "planted"
    counted = {name for name, count in named(scrape(endpoint), "classes_total ").items() if count}
    assert counted == {"yes paid", "(other) kind", "x tags", "y tags"}


def test_the_test_questions_served_again_give_the_compiles_own_mix(serve, served):
    served(Router())
    test = tickets(30, 4000)
    settings = {"formats": 1, "max_depth": 0, "samples": 0, "judge": False}
    quiet = {"model": "mock", "track": False, "progress": False, "trials": 12}
    manyways.compile(tickets(120), test=test, settings=settings, out="routing.json", **quiet)
    endpoint = serve(script=Router(), path="routing.json")
    for row in test:
        endpoint.ask(row["text"])

    found = scrape(endpoint)
    live = {name: count / 30 for name, count in named(found, "classes_total ").items()}
    assert live == named(found, "compile_class_ratio ")
    assert (sum(live.values()), live["(other) answer"]) == (pytest.approx(1), 0)
    assert named(found, "confidence_bucket") == named(found, "compile_confidence_bucket")
    assert found["confidence_sum"] == pytest.approx(found["compile_confidence_sum"])
    assert found["no_call_answers_total"] / 30 == found["compile_no_call_ratio"] > 0


def test_a_fallbacks_replies_are_counted(serve, served):
    down, spare = served(lambda _: Scripted("Down.", status=500)), served(World(usual=1.0), "spare")
    entries = [down.deployment(num_retries=0), spare.deployment("spare")]
    config = {"model_list": entries, "router_settings": {"fallbacks": [{"mock": ["spare"]}]}}
    Path("fallback.yaml").write_text(json.dumps(config))
    endpoint = serve("--config fallback.yaml", votes=1)
    endpoint.ask()
    assert scrape(endpoint)["fallbacks_total"] == 1


def test_a_mix_counts_abstentions_apart_from_classes():
    mix = Mix.of(Task("Decide.", "yes_no"), [True, None, False, True], [1.0, 0.3, 0.9, 0.91])
    assert (mix.abstained, mix.classes) == (1, {"answer": {"yes": 2, "no": 1}})
    assert mix.confidences == {0.3: 1, 0.9: 1, 0.95: 1, 1.0: 1}
