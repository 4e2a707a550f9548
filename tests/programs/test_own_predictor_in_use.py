"""A program whose way is the user's own predictor, which runs on a thread under DSPy's adapter."""

import asyncio
from pathlib import Path

import dspy
import pytest

import manyways
from manyways.programs.file import ProgramSpec, write_spec
from manyways.programs.policies.vote import Vote
from manyways.programs.task.signature import task_from
from manyways.programs.ways.own_predictor import own_predictor
from support.server import Scripted


@pytest.fixture
def server(served):
    way = own_predictor(predictor := dspy.Predict("question -> answer: int"))
    task, policy = task_from(predictor.signature), Vote(ways=(way.name,))
    write_spec(
        ProgramSpec(method="auto", model="mock", task=task, ways=(way,), policy=policy), Path("p.json")
    )
    return served(lambda _: Scripted("<answer>\n5\n</answer>", delay=0.2))


def test_a_listener_gets_the_votes_answer(server):
    listener = dspy.streaming.StreamListener("answer")
    streamed = dspy.streamify(manyways.load("p.json"), stream_listeners=[listener])

    async def collect():
        return [each async for each in streamed(question="What is 2 plus 3?")]

    chunk, final = asyncio.run(collect())
    assert (chunk.chunk, final.answer) == ("5", 5)


def test_a_cancelled_question_sends_nothing_more(server):
    async def leave(program):
        tasks = [asyncio.ensure_future(program.acall(question=f"What is {n} plus 1?")) for n in range(4)]
        while not server.requests:
            await asyncio.sleep(0.01)
        for task in tasks:
            task.cancel()
        await asyncio.sleep(0.6)

    with manyways.load("p.json", concurrency=1) as program:
        asyncio.run(leave(program))
    assert len(server.requests) == 1
