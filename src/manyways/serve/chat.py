"""OpenAI's chat completions API."""

import json
import time
import uuid
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AliasPath, Field

from manyways.serve.conversation import ABSTAINED, Answer, ClientMessage, ClientRequest


class CompletionRequest(ClientRequest):
    format_option = "response_format"

    messages: Annotated[list[ClientMessage], Field(fail_fast=True)]
    include_usage: bool | None = Field(None, validation_alias=AliasPath("stream_options", "include_usage"))
    n: Literal[1] | None = None
    function_call: Literal["none", "auto"] | None = None
    audio: None = None

    def conversation(self) -> Sequence[ClientMessage]:
        return self.messages

    def whole(self, answer: Answer) -> dict[str, Any]:
        body = {"choices": [_choice("stop", message=_message(answer))], "usage": _usage(answer)}
        return _heading("chat.completion", answer) | body | {"manyways": answer.details}

    def events(self, answer: Answer) -> str:
        heading = _heading("chat.completion.chunk", answer) | ({"usage": None} if self.include_usage else {})
        # The details go in the chunk with the content, because proxies rebuild chunks that have none.
        chunks: list[dict[str, Any]] = [
            {"choices": [_choice(None, delta=_message(answer))], "manyways": answer.details},
            {"choices": [_choice("stop", delta={})]},
        ]
        if self.include_usage:
            chunks.append({"choices": [], "usage": _usage(answer)})
        lines = [*(json.dumps(heading | chunk) for chunk in chunks), "[DONE]"]
        return "".join(f"data: {line}\n\n" for line in lines)


def _heading(kind: str, answer: Answer) -> dict[str, Any]:
    name = f"chatcmpl-{uuid.uuid4().hex}"
    return {"id": name, "object": kind, "created": int(time.time()), "model": answer.model}


def _choice(finish_reason: str | None, **content: Any) -> dict[str, Any]:
    return {"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}


def _message(answer: Answer) -> dict[str, Any]:
    refusal = ABSTAINED if answer.text is None else None
    return {"role": "assistant", "content": answer.text or "", "refusal": refusal}


def _usage(answer: Answer) -> dict[str, int]:
    usage = answer.prediction.usage
    counts = {name: usage[name] for name in ("prompt_tokens", "completion_tokens")}
    return counts | {"total_tokens": usage["tokens"]}
