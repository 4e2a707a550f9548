"""OpenAI's Responses API, which is the one that a default `dspy.LM` calls."""

import json
import time
import uuid
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field

from manyways.serve.conversation import ABSTAINED, Answer, ClientMessage, ClientRequest, Content, Role


class InputItem(ClientMessage):
    """A message. A tool's call and its output, which have no role, are read as messages too."""

    type: Literal["message", "function_call", "function_call_output"] = "message"
    role: Role = "tool"
    content: Content = Field(validation_alias=AliasChoices("content", "output", "arguments"))


class ResponseRequest(ClientRequest):
    format_option = "text.format"

    input: Annotated[list[InputItem], Field(fail_fast=True)] | str
    instructions: str | None = None
    # These need what OpenAI stores, and nothing is stored here.
    previous_response_id: None = None
    stored_conversation: None = Field(None, alias="conversation")
    prompt: None = None
    background: Literal[False] | None = None

    def conversation(self) -> Sequence[ClientMessage]:
        instructions = [ClientMessage(role="system", content=self.instructions)] if self.instructions else []
        if isinstance(self.input, str):
            return [*instructions, ClientMessage(role="user", content=self.input)]
        return [*instructions, *self.input]

    def whole(self, answer: Answer) -> dict[str, Any]:
        name, usage = uuid.uuid4().hex, answer.prediction.usage
        part: dict[str, Any] = {"type": "output_text", "text": answer.text, "annotations": []}
        if answer.text is None:
            part = {"type": "refusal", "refusal": ABSTAINED}
        message = {"id": f"msg_{name}", "type": "message", "role": "assistant", "status": "completed"}
        return {
            "id": f"resp_{name}",
            "object": "response",
            "created_at": int(time.time()),
            "status": "completed",
            "model": answer.model,
            "output": [message | {"content": [part]}],
            "parallel_tool_calls": False,
            "tool_choice": "none",
            "tools": [],
            "usage": {
                "input_tokens": usage["prompt_tokens"],
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": usage["completion_tokens"],
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": usage["tokens"],
            },
            "manyways": answer.details,
        }

    def events(self, answer: Answer) -> str:
        response = self.whole(answer)
        (item,) = response["output"]
        (part,) = item["content"]
        key, begun = "refusal" if answer.text is None else "text", {"status": "in_progress"}
        place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        events: dict[str, dict[str, Any]] = {
            "created": {"response": response | begun | {"output": [], "usage": None}},
            "output_item.added": {"output_index": 0, "item": item | begun | {"content": []}},
            "content_part.added": {**place, "part": part | {key: ""}},
            f"{part['type']}.delta": {**place, "delta": part[key], "logprobs": []},
            f"{part['type']}.done": {**place, key: part[key], "logprobs": []},
            "content_part.done": {**place, "part": part},
            "output_item.done": {"output_index": 0, "item": item},
            "completed": {"response": response},
        }
        numbered = (
            {"type": f"response.{kind}", "sequence_number": number, **event}
            for number, (kind, event) in enumerate(events.items())
        )
        return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in numbered)
