"""Calls the providers that have a wire format of their own, through LiteLLM."""

import asyncio
import functools
import itertools
import json
import logging
import os
import re
import sys
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any

from manyways.core.concurrency import cancel
from manyways.core.environment import environment_defaults
from manyways.core.errors import ModelError
from manyways.core.privacy import NO_DOTENV
from manyways.models.dispatch.background import in_thread
from manyways.models.transports.base import (
    EMBED,
    Connection,
    RawReply,
    embedding_body,
    read_completion,
    read_embeddings,
)
from manyways.models.transports.failures import (
    AttemptFailed,
    FailureKind,
    causes_of,
    from_status,
    kind_by_cause,
)

_READY = 0
"""The number of the message with which a `LiteLLMProcess` says that it has imported LiteLLM."""


class LiteLLMTransport:
    """Makes one `litellm.acompletion` call for each attempt, with LiteLLM's retries and cache off."""

    def __init__(
        self, model: str, connection: Connection, params: Mapping[str, Any], process: "LiteLLMProcess | None"
    ) -> None:
        given = {
            "api_base": connection.base,
            "api_key": connection.api_key,
            "extra_headers": dict(connection.headers),
            "extra_body": dict(connection.extra_body),
            "additional_drop_params": list(connection.never_sent),
        }
        self._params = {
            **{name: value for name, value in params.items() if value is not None},
            **{name: value for name, value in given.items() if value},
            **({} if connection.ssl_verify is True else {"ssl_verify": connection.ssl_verify}),
            "model": model,
            "timeout": connection.timeout,
            "num_retries": 0,
            "max_retries": 0,
            "caching": False,
            "no-log": True,
        }
        self._process = process

    async def open(self) -> None:
        if self._process:
            await self._process.open()
        elif not _litellm.cache_info().currsize:
            await in_thread(_litellm)

    async def send(self, body: Mapping[str, Any]) -> RawReply:
        complete = self._process.complete if self._process else _complete
        if EMBED in body:
            model = self._params["model"].replace("ollama_chat/", "ollama/")
            arguments = {**self._params, **embedding_body(body), "model": model, EMBED: True}
            return read_embeddings(await complete(arguments), len(body["messages"]))
        arguments = {**self._params, **body}
        if body.get("extra_body"):
            arguments["extra_body"] = {**self._params.get("extra_body", {}), **body["extra_body"]}
        return read_completion(await complete(arguments))

    async def close(self) -> None:
        if self._process:
            await self._process.close()


class LiteLLMProcess:
    """LiteLLM in a process of its own, under a config's variables. It starts on use, and again if it dies.

    LiteLLM and the clouds' libraries read keys, regions and proxies from the environment, and cache the
    clients that they make from them. In our process, those would serve other configs and the user's code too.
    The two processes exchange lines of JSON, the first of which holds the variables.
    """

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._numbers = itertools.count(_READY + 1)
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        """Each gets its answer, or None if the process ends first."""
        self._running: asyncio.Task[None] | None = None

    async def open(self) -> None:
        if self._running is None or self._running.done():
            self._ready = self._waiting[_READY] = asyncio.Future()
            self._running = asyncio.create_task(self._run())
        if await asyncio.shield(self._ready) is None:
            raise ModelError("The process that runs LiteLLM did not start. Its own error is printed above.")

    async def complete(self, arguments: Mapping[str, Any]) -> Any:
        await self.open()  # it may have died while this call waited for its turn
        answer = None
        if self._running and not self._running.done():
            asked = self._waiting[number := next(self._numbers)] = asyncio.Future()
            self._requests.write(_line({"number": number, "arguments": dict(arguments)}))
            answer = await asked
        if answer is None:
            raise AttemptFailed(FailureKind.LOST, "The process that runs LiteLLM ended.")
        if failure := answer.get("failure"):
            raise AttemptFailed(FailureKind[failure.pop("kind")], **failure)
        return answer["reply"]

    async def close(self) -> None:
        if self._running:
            await cancel([self._running])

    async def _run(self) -> None:
        """Start the process, and hand out its answers until it ends."""
        process = None
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", __name__),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                limit=2**30,  # of one line, which is a whole reply
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))},
                start_new_session=True,  # after Ctrl-C, replies that are on their way still reach the store
            )
            assert process.stdin is not None
            assert process.stdout is not None
            self._requests: asyncio.StreamWriter = process.stdin
            self._requests.write(_line(dict(self._variables)))
            async for line in process.stdout:
                with suppress(ValueError):  # a line cut short, or one printed while Python started
                    answer = json.loads(line)
                    self._resolve(answer["number"], answer)
        finally:
            if process:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
            for number in list(self._waiting):
                self._resolve(number, None)

    def _resolve(self, number: int, answer: Any) -> None:
        with suppress(KeyError, asyncio.InvalidStateError):  # nobody waits for it any more
            self._waiting.pop(number).set_result(answer)


@functools.cache
def _litellm() -> Any:
    with environment_defaults(**NO_DOTENV):
        import litellm

    litellm.disable_hf_tokenizer_download = True
    litellm.telemetry = False
    litellm.suppress_debug_info = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)  # its errors quote the server unredacted
    warnings.filterwarnings("ignore", "Item .* is using the `ReadOnly` qualifier")  # about its own types
    return litellm


async def _complete(arguments: Mapping[str, Any]) -> Any:
    """Return what `litellm.acompletion` or `aembedding` gives, as plain data, or raise `AttemptFailed`."""
    litellm = _litellm()
    if (model := arguments["model"]).startswith("ollama"):
        # About a model that it does not list, LiteLLM would ask Ollama's default address.
        litellm.model_cost.setdefault(model, {"litellm_provider": "ollama_chat", "mode": "chat"})
    call = litellm.aembedding if EMBED in arguments else litellm.acompletion
    arguments = {name: value for name, value in arguments.items() if name != EMBED}
    try:
        return (await call(**arguments)).model_dump(warnings=False)
    except Exception as error:
        raise _failure(error) from None


def _failure(error: Exception) -> AttemptFailed:
    litellm = _litellm()
    text = str(getattr(error, "message", error)).partition("\nTraceback")[0]
    if isinstance(error, litellm.UnsupportedParamsError):
        return AttemptFailed(FailureKind.REJECTED, text.partition("To drop")[0], sent=False)
    if isinstance(error, litellm.ContextWindowExceededError):
        return AttemptFailed(FailureKind.TOO_LONG, text)
    if isinstance(error, litellm.ContentPolicyViolationError):
        return AttemptFailed(FailureKind.FILTERED, text)
    if kind := kind_by_cause(error):
        return AttemptFailed(kind, text)
    if not isinstance(status := getattr(error, "status_code", None), int):
        return AttemptFailed(FailureKind.UNUSABLE, text, sent=False)
    headers = getattr(error, "litellm_response_headers", None) or {}
    # LiteLLM's message drops the provider's code, which alone tells a spend limit from a rate limit.
    bodies = " ".join(f"{cause} {getattr(cause, 'body', '')}" for cause in causes_of(error))
    if code := re.search(r"""code["']: ?["']([a-z]+_\w+)""", bodies):
        text += f" ({code[1]})"
    return from_status(status if status >= 300 else 502, text, headers)


def _line(message: Mapping[str, Any]) -> bytes:
    return json.dumps(message, default=str).encode() + b"\n"


async def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    """Answer requests side by side, until the other process closes the pipe or dies."""

    def write(number: int, **message: Any) -> None:
        answers.write(_line({"number": number, **message}))
        answers.flush()

    async def answer(number: int, arguments: Mapping[str, Any]) -> None:
        try:
            write(number, reply=await _complete(arguments))
        except AttemptFailed as failed:
            write(number, failure=vars(failed) | {"kind": failed.kind.name})
        except RecursionError as error:
            write(number, failure={"kind": FailureKind.BROKEN.name, "detail": str(error)})

    os.environ.update(json.loads(requests.readline()))
    _litellm()
    write(_READY)
    calls = set()
    while line := await asyncio.to_thread(requests.readline):
        calls.add(call := asyncio.create_task(answer(**json.loads(line))))
        call.add_done_callback(calls.discard)
    os._exit(0)  # LiteLLM's own clean-up would only print warnings to a terminal that has moved on


if __name__ == "__main__":
    _answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not pass for an answer
    with suppress(BrokenPipeError):
        asyncio.run(_serve(sys.stdin.buffer, _answers))
