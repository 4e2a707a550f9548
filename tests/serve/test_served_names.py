import json

from manyways.core.task import AnswerField, Task


def test_outputs_that_are_named_like_our_fields_stay_in_the_answer(serve):
    outputs = {"confidence": 7, "usage": 8, "answer": 9}
    task = Task("Read it.", "record", fields=tuple(AnswerField(name, "number", "int") for name in outputs))
    reply = serve(script=lambda body: f"Answer: {json.dumps(outputs)}", task=task, votes=1).ask()
    assert json.loads(reply.choices[0].message.content) == reply.manyways["answer"] == outputs
    assert reply.manyways["confidence"] == 1
    assert reply.usage.total_tokens > 0
