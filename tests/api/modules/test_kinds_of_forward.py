"""Modules that are async, use threads, switch LMs or are wrapped by DSPy's own modules and optimizers."""

import asyncio
import concurrent.futures
import itertools
import json
import re
import threading
from pathlib import Path

import dspy
import numpy as np
import pytest

import manyways
from support.program_files import write_program
from support.world import World, kind_of, sums

QUIET = {"track": False, "progress": False}
SEARCH = QUIET | {"trials": 3, "settings": {"formats": 0, "chains": 0, "samples": 0, "judge": False}}
COT = QUIET | {"method": "cot"}
ROWS = [dspy.Example(order=f"order {n}", seats=n).with_inputs("order") for n in range(10, 22)]


def script(body):
    """Restate an order as a note, and count a note's seats, in the form that was asked for."""
    user = body["messages"][-1]["content"]
    number = re.findall(r"order (\d+)", user)[-1]
    if "[[ ## order ## ]]" in user:
        return f"[[ ## note ## ]]\nabout order {number}"
    if "<order>" in user:
        return f"<note>about order {number}</note>"
    return f"<seats>{number}</seats>" if "<note>" in user else f"Answer: {number}"


def lm_on(server, name="scripted"):
    return dspy.LM(f"openai/{name}", api_base=server.url, api_key="k", model_type="chat", cache=False)


def is_first_step(body):
    return bool(re.search(r"<order>|## order ##", body["messages"][-1]["content"]))


class Steps(dspy.Module):
    def __init__(self):
        self.note, self.count = dspy.Predict("order -> note"), dspy.Predict("note -> seats: int")


class Plain(Steps):
    def forward(self, order):
        return self.count(note=self.note(order=order).note)


def in_bare_thread(work, **inputs):
    result = concurrent.futures.Future()

    def run():
        try:
            result.set_result(work(**inputs))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run).start()
    return result.result(timeout=20)


class BareThreads(Steps):
    def forward(self, order):
        return in_bare_thread(self.count, note=in_bare_thread(self.note, order=order).note)


class InParallel(Steps):
    def forward(self, order):
        work = [(self.note, {"order": each}) for each in ("order 1", "order 2", order)]
        return self.count(note=dspy.Parallel(disable_progress_bar=True)(work)[-1].note)


class Awaited(Steps):
    async def aforward(self, order):
        LOOPS.add(asyncio.get_running_loop())
        other = asyncio.to_thread(self.note, order="order 1")
        _, note = await asyncio.gather(other, self.note.acall(order=order))
        async with asyncio.TaskGroup() as group:
            counted = group.create_task(self.count.acall(note=note.note))
        return counted.result()


class AsyncForward(Steps):
    async def forward(self, order):
        return await self.count.acall(note=(await self.note.acall(order=order)).note)


class OwnAdapter(Plain):
    def forward(self, order):
        with dspy.context(adapter=dspy.ChatAdapter()):
            note = self.note(order=order).note
        return self.count(note=note)


class Nested(dspy.Module):
    def __init__(self):
        self.parts = {"inner": Plain()}

    def forward(self, order):
        return dspy.Prediction(seats=self.parts["inner"](order=order).seats)


LOOPS = set()
KINDS = [BareThreads, InParallel, Awaited, AsyncForward, OwnAdapter, Nested]


def ask(module, **inputs):
    returned = module.acall(**inputs) if isinstance(module, Awaited) else module(**inputs)
    return asyncio.run(returned) if asyncio.iscoroutine(returned) else returned


@pytest.mark.parametrize("kind", KINDS)
def test_it_compiles_in_a_running_loop_and_its_calls_are_stored_and_capped(served, kind):
    server, options = served(script), SEARCH | {"model": "mock"}
    with pytest.raises(manyways.CapReached):
        manyways.compile(ROWS, signature=kind(), max_calls=6, **options)
    assert len(server.requests) == 6

    async def notebook_cell():
        return manyways.compile(ROWS, signature=kind(), **options)

    LOOPS.clear()
    compiled = asyncio.run(notebook_cell())
    assert compiled.evidence.methods[0].accuracy.value == 1
    assert len(LOOPS) <= 1
    server.requests.clear()
    manyways.compile(ROWS, signature=kind(), **options)
    assert not server.requests
    assert ask(compiled, order="order 70").seats == 70


def test_an_async_forward_may_be_a_way(served):
    served(lambda body: script(body) if "<" in body["messages"][-1]["content"] else "Answer: 0")
    ways = {"mine": AsyncForward()}
    program = manyways.compile(ROWS, signature="order -> seats: int", ways=ways, model="mock", **SEARCH)
    assert program(order="order 70").votes == {"mine": "70"}


def test_a_predictor_in_a_loop_is_compiled_on_its_last_call_as_it_was_made(served, caplog):
    class Hops(dspy.Module):
        def __init__(self):
            self.count = dspy.Predict("note: list[str] -> seats: int")

        def forward(self, order):
            notes = ["order 1"]
            for more in (order, "order 999"):
                counted = self.count(note=notes)
                notes.append(more)
            return counted

    server = served(script)
    compiled = manyways.compile(ROWS, signature=Hops(), model="mock", **SEARCH)
    assert compiled.evidence.methods[0].accuracy.value == 1
    assert "order 999" not in json.dumps(server.requests)
    assert "calls count more than once" in caplog.text


def test_the_predictor_as_it_was_is_measured_under_the_adapter_that_forward_sets(served):
    class Chatting(Steps):
        def forward(self, order):
            with dspy.context(adapter=dspy.ChatAdapter()):
                return self.count(note=order)

    def right_in_that_form(body):
        number = re.search(r"## note ## ]]\norder (\d+)", body["messages"][-1]["content"])
        return f"[[ ## seats ## ]]\n{number[1]}" if number else "Answer: 0"

    server = served(right_in_that_form)
    manyways.compile(ROWS, signature=Chatting(), model="mock", **SEARCH).save("chatting.json")
    (fresh := Chatting()).load("chatting.json")
    assert fresh(order="order 70").votes == {"your module": "70"}
    fresh.set_lm(lm_on(other := served(right_in_that_form, "other")))
    server.requests.clear()
    assert fresh(order="order 71").seats == 71
    assert (len(server.requests), len(other.requests)) == (0, 1)


def switching(part, choose):
    class Switching(Steps):
        def forward(self, order):
            with dspy.context(**{"lm": choose(order)} if part == "note" else {}):
                note = self.note(order=order).note
            with dspy.context(**{"lm": choose(order)} if part == "count" else {}):
                return self.count(note=note)

    return Switching()


@pytest.mark.parametrize(("part", "model"), [("note", None), ("count", None), ("note", "mock")])
def test_a_predictor_stays_on_the_lm_that_forward_chooses(served, caplog, part, model):
    usual, other = served(script), served(script, "other")
    with dspy.context(lm=lm_on(usual)):
        module = switching(part, lambda order: lm_on(other, "private"))
        compiled = manyways.compile(ROWS, signature=module, model=model, **SEARCH)
        assert compiled(order="order 70").seats == 70
    assert set(map(is_first_step, other.requests)) == {part == "note"}
    assert set(map(is_first_step, usual.requests)) == {part != "note"}
    assert "was fitted for" not in caplog.text


def test_examples_that_forward_sends_to_another_lm_stay_off_the_usual_one(served, caplog):
    usual, other = served(script), served(script, "other")
    module = switching("count", lambda order: lm_on(other if order == "order 15" else usual))
    with dspy.context(lm=lm_on(usual)):
        manyways.compile(ROWS, signature=module, **SEARCH)
    assert not [body for body in usual.requests if "about order 15" in json.dumps(body)]
    assert "several LMs" in caplog.text


def test_it_is_compiled_for_the_answering_predictors_own_lm(served):
    usual, other, module = served(script), served(script, "other"), Plain()
    module.count.lm = lm_on(other, "large")
    with dspy.context(lm=lm_on(usual)):
        assert manyways.compile(ROWS, signature=module, **SEARCH)(order="order 70").seats == 70
    assert set(map(is_first_step, usual.requests)) == {True}
    assert set(map(is_first_step, other.requests)) == {False}


@pytest.mark.parametrize("loaded", [False, True])
def test_set_lm_moves_every_call_of_a_module(served, loaded):
    first, second = served(script), served(script, "other")
    module = manyways.compile(ROWS, signature=Plain(), model="mock", **COT)
    if loaded:
        module.save("plain.json")
        (module := Plain()).load("plain.json")
    first.requests.clear()
    module.set_lm(lm_on(second))
    assert module(order="order 70").seats == 70
    assert (len(first.requests), len(second.requests)) == (0, 2)


def disagreeing(body, numbers=itertools.count()):  # noqa: B008
    return f"Answer: {next(numbers)}" if kind_of(body) == "answer" else World()(body)


def judged_program(path="judged.json"):
    written = json.loads(Path(write_program(votes=2)).read_text())
    policy = {"kind": "judged", "rule": "top-score", "ways": written["policy"]["ways"]}
    Path(path).write_text(json.dumps(written | {"policy": policy}))
    return manyways.load(path, model="mock", store=False)


def test_set_lm_moves_every_call_of_a_program_and_its_judge(served):
    first, second = served(disagreeing), served(disagreeing, "other")
    program = judged_program()
    program.set_lm(lm_on(second))
    program("What is 2 plus 3?")
    assert (len(first.requests), len(second.requests)) == (0, 4)


def test_a_model_that_is_named_outranks_the_predictors_earlier_lm(served):
    named, earlier, module = served(script), served(script, "other"), Plain()
    module.count.lm = lm_on(earlier)
    compiled = manyways.compile(ROWS, signature=module, model="mock", **COT)
    earlier.requests.clear(), named.requests.clear()
    compiled(order="order 70")
    assert (len(named.requests), len(earlier.requests)) == (2, 0)


def never(inputs, prediction):
    return 0.0


@pytest.mark.parametrize("of_module", [False, True])
def test_refine_finds_every_step_of_the_trace_and_keeps_the_model(served, capsys, of_module):
    advisor = served(lambda body: "<discussion>No.</discussion><advice></advice>", "advisor")
    served(script if of_module else disagreeing)
    if of_module:
        module, inputs = manyways.compile(ROWS, signature=Plain(), model="mock", **COT), {"order": "order 7"}
    else:
        module, inputs = judged_program(), {"question": "What is 2 plus 3?"}
    with dspy.context(lm=lm_on(advisor), trace=[]):
        dspy.Refine(module, N=2, reward_fn=never, threshold=1)(**inputs)
        assert len(dspy.settings.trace) == 3  # the advice, and two steps
    assert "Attempt failed" not in capsys.readouterr().out
    assert ["program_trajectory" in json.dumps(body) for body in advisor.requests] == [True]


def test_a_module_that_bootstrap_few_shot_made_keeps_its_demos(served):
    server = served(script)
    with dspy.context(lm=lm_on(server)):
        shots = [dspy.Example(order="order 555", seats=555).with_inputs("order")]
        compiled = manyways.compile(
            ROWS, signature=dspy.BootstrapFewShot().compile(Plain(), trainset=shots), **COT
        )
        server.requests.clear()
        assert compiled(order="order 70").seats == 70
    assert ["order 555" in json.dumps(body) for body in server.requests] == [True, True]


def with_neighbours(module, rows=ROWS):
    embedder = dspy.Embedder(lambda texts: np.array([[1.0, len(text)] for text in texts]), caching=False)
    return dspy.KNNFewShot(2, rows, embedder, max_bootstrapped_demos=0).compile(module)


def with_wrapped_part(part):
    module = Plain()
    notes = [dspy.Example(order=f"order {n}", note="A neighbour").with_inputs("order") for n in range(3)]
    setattr(module, part, with_neighbours(getattr(module, part), notes))
    return module


@pytest.mark.parametrize(
    "student",
    [
        lambda: with_neighbours(dspy.Predict("order -> seats")),
        lambda: with_neighbours(dspy.ChainOfThought("order -> seats")),
        lambda: with_neighbours(Plain()),
        lambda: with_wrapped_part("count"),
    ],
)
def test_knn_few_shot_is_refused_by_name_before_any_call(served, student):
    server = served(script)
    with pytest.raises(manyways.InputError, match="KNNFewShot"):
        manyways.compile(ROWS, signature=student(), model="mock", **COT)
    assert not server.requests


def test_another_part_keeps_its_neighbours(served):
    server = served(script)
    with dspy.context(lm=lm_on(server)):
        manyways.compile(ROWS, signature=with_wrapped_part("note"), predictor="count", **COT)
    assert {"A neighbour" in json.dumps(body) for body in server.requests if is_first_step(body)} == {True}


def test_a_program_is_not_saved_without_its_neighbours(served):
    served()
    rows = [dspy.Example(**row).with_inputs("question") for row in sums(3)]
    with pytest.raises(manyways.InputError, match="KNNFewShot"):
        with_neighbours(manyways.load(write_program()), rows).save("wrapped.json")
    assert not Path("wrapped.json").exists()


@pytest.mark.parametrize("kind", [dspy.Predict, dspy.ChainOfThought])
def test_a_bare_predictor_loads_the_file_that_its_compile_saved(served, kind):
    served(script)
    manyways.compile(ROWS, signature=kind("order -> seats: int"), model="mock", **COT).save("seats.json")
    (fresh := kind("order -> seats: int")).load("seats.json")
    assert fresh(order="order 70").votes == {"cot": "70"}
    with pytest.raises(manyways.InputError, match="has the fields `order -> seats`"):
        kind("text -> seats").load("seats.json")


def test_a_compiled_module_is_never_pickled(served):
    served(script)
    with pytest.raises(manyways.InputError, match="never pickled"):
        manyways.compile(ROWS, signature=Plain(), model="mock", **COT).save("folder", save_program=True)
    assert not Path("folder").exists()


@pytest.mark.parametrize("student", [Plain(), "order -> seats: int"], ids=["module", "program"])
def test_a_stream_listener_gets_the_answer_in_one_chunk(served, student):
    served(script)
    compiled = manyways.compile(ROWS, signature=student, model="mock", **COT)
    listeners = [dspy.streaming.StreamListener("seats")]
    streamed = dspy.streamify(compiled, stream_listeners=listeners, async_streaming=False)
    chunk, prediction = streamed(order="order 70")
    assert (chunk.chunk, chunk.is_last_chunk, prediction.seats) == ("70", True, 70)
