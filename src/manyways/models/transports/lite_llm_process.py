"""Runs LiteLLM in a process of its own, for a config that sets environment variables.

LiteLLM and the clouds' libraries read keys, regions and proxies from the environment, and cache the clients
that they make from them. In our process, those would serve every other config and the user's own code too.
The two processes exchange lines of JSON, the first of which holds the variables.
"""

import asyncio
import itertools
import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any

from manyways.core.concurrency import cancel
from manyways.core.errors import ModelError
from manyways.models.transports.failures import AttemptFailed, FailureKind
from manyways.models.transports.lite_llm import LiteLLM

_READY = 0
"""The number of the message with which the process says that it has imported LiteLLM."""


class LiteLLMProcess:
    """LiteLLM under a config's variables. It starts on first use, and again if it has died."""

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


def _line(message: Mapping[str, Any]) -> bytes:
    return json.dumps(message, default=str).encode() + b"\n"


def _write(pipe: IO[bytes], message: Mapping[str, Any]) -> None:
    pipe.write(_line(message))
    pipe.flush()


async def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    """Answer requests side by side, until the other process closes the pipe or dies."""
    os.environ.update(json.loads(requests.readline()))
    litellm, calls = LiteLLM(), set()
    await litellm.open()

    async def answer(number: int, arguments: Mapping[str, Any]) -> None:
        try:
            _write(answers, {"number": number, "reply": await litellm.complete(arguments)})
        except (AttemptFailed, RecursionError) as error:
            failed = (
                error if isinstance(error, AttemptFailed) else AttemptFailed(FailureKind.BROKEN, str(error))
            )
            failure = {"detail": failed.detail, "retry_after": failed.retry_after, "sent": failed.sent}
            _write(answers, {"number": number, "failure": {"kind": failed.kind.name, **failure}})

    _write(answers, {"number": _READY})
    while line := await asyncio.to_thread(requests.readline):
        calls.add(call := asyncio.create_task(answer(**json.loads(line))))
        call.add_done_callback(calls.discard)
    os._exit(0)  # LiteLLM's own clean-up would only print warnings to a terminal that has moved on


if __name__ == "__main__":
    _answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not pass for an answer
    with suppress(BrokenPipeError):
        asyncio.run(_serve(sys.stdin.buffer, _answers))
