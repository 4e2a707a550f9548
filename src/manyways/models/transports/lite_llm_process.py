"""Runs LiteLLM in a process of its own, for a config that sets environment variables.

LiteLLM and the clouds' libraries read keys, regions and proxies from the environment, and cache the clients
that they make from them. In our process, those would serve every other config and the user's own code too.
The two processes exchange lines of JSON, the first of which holds the variables.
"""

import asyncio
import itertools
import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import IO, Any

from manyways.core.errors import ModelError
from manyways.models.transports.failures import AttemptFailed, FailureKind
from manyways.models.transports.lite_llm import LiteLLM

_READY = 0
"""The number of the message with which the process says that it has imported LiteLLM."""


class LiteLLMProcess:
    """LiteLLM under a config's variables. It starts on first use, and again if it has died."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._child: _Child | None = None

    async def open(self) -> None:
        if self._child is None or self._child.ended:
            await self.close()
            self._child = _Child(self._variables)
        if await asyncio.shield(asyncio.wrap_future(self._child.ready)) is None:
            raise ModelError("The process that runs LiteLLM did not start. Its own error is printed above.")

    async def complete(self, arguments: Mapping[str, Any]) -> Any:
        assert self._child is not None
        answer = await asyncio.wrap_future(self._child.ask(arguments))
        if answer is None:
            raise AttemptFailed(FailureKind.LOST, "The process that runs LiteLLM ended.")
        if failure := answer.get("failure"):
            raise AttemptFailed(FailureKind[failure.pop("kind")], **failure)
        return answer["reply"]

    async def close(self) -> None:
        if self._child is not None:
            self._child.stop()


class _Child:
    """One run of the process. Each future gets its answer, or None if the process ends first."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self.ready: Future[Any] = Future()
        self.ended = False
        self._waiting = {_READY: self.ready}
        self._numbers = itertools.count(_READY + 1)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))},
            start_new_session=True,  # after Ctrl-C, replies that are on their way still reach the store
        )
        self._reader = threading.Thread(target=self._read, name="manyways-litellm", daemon=True)
        self._reader.start()
        self._send(dict(variables))

    def ask(self, arguments: Mapping[str, Any]) -> Future[Any]:
        number, future = next(self._numbers), Future[Any]()
        self._waiting[number] = future
        self._send({"number": number, "arguments": dict(arguments)})
        if self.ended:
            self._resolve(number, None)
        return future

    def stop(self) -> None:
        assert self._process.stdin is not None
        self._process.kill()
        self._reader.join(timeout=1)
        with suppress(OSError):
            self._process.stdin.close()

    def _send(self, message: Mapping[str, Any]) -> None:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):  # it has ended, which the reader reports
            _write(self._process.stdin, message)

    def _read(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                with suppress(ValueError):  # a line cut short, or one printed while Python started
                    answer = json.loads(line)
                    self._resolve(answer["number"], answer)
        self.ended = True
        self._process.wait()
        for number in list(self._waiting):
            self._resolve(number, None)

    def _resolve(self, number: int, answer: Any) -> None:
        with suppress(KeyError, InvalidStateError):  # nobody waits for it any more
            self._waiting.pop(number).set_result(answer)


def _write(pipe: IO[bytes], message: Mapping[str, Any]) -> None:
    pipe.write(json.dumps(message, default=str).encode() + b"\n")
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
