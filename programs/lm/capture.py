"""The model calls that a user's own code makes during a job, counted and kept within that job's budget.

A `forward` or a metric may call any `dspy.LM`, or a loaded program that has an engine of its own. Nothing
tells where it keeps them, so the calls are intercepted as they are made, through DSPy's context.
"""

import asyncio
import concurrent.futures
import itertools
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

import dspy
from dspy import lm15

from manyways.core.chat import ChatRequest, Reply
from manyways.core.errors import OUTAGE, CallFailed, InputError, ManywaysError
from manyways.core.patches import CLIENT_KEYS, build_request, intercepting
from manyways.core.usage import Meter, Usage, total
from manyways.models.budget import estimate_tokens
from manyways.models.dispatch.background import in_thread
from manyways.models.engine import Engine
from manyways.models.model import LARGEST_MAX_TOKENS, Deployment, Model
from manyways.models.transports.base import RawReply
from manyways.models.transports.failures import AttemptFailed
from manyways.programs.lm.engine_lm import EngineLM, chat_request
from manyways.programs.lm.roles import Roles

T = TypeVar("T")


def captured(metric: Callable[..., Any], roles: Roles) -> Callable[..., Any]:
    """Return the metric, with its model calls stored, counted and limited as the job's own are."""
    return capturing(roles)(metric)  # as a decorator, it opens a new block for each call


@contextmanager
def capturing(roles: Roles, meter: Meter | None = None) -> Iterator[None]:
    """Charge every call within the block to the engine of `roles`, and add its reply to `meter`.

    A spent budget or an outage is raised when the block ends, even if the user's code caught it.
    """
    capture = _Capture(roles, meter or Meter())
    try:
        with intercepting(manyways_capture=capture):
            yield
    except Exception:
        if not capture.error:
            raise
    if capture.error:
        raise capture.error


async def in_thread_until_cancelled(work: Callable[[], T]) -> T:
    """Run a user's code on a thread. A thread cannot be cancelled, so its model calls are instead."""
    end_with_caller()
    left = concurrent.futures.Future[None]()
    try:
        with dspy.context(manyways_caller_left=left):
            return await in_thread(work)
    except BaseException:
        left.set_result(None)
        raise


def end_with_caller() -> None:
    """Have the current task cancelled with the `in_thread_until_cancelled` that it works for, if any."""
    if (left := dspy.settings.get("manyways_caller_left")) and (task := asyncio.current_task()):
        if left.done():
            raise asyncio.CancelledError
        left.add_done_callback(lambda _: task.done() or task.get_loop().call_soon_threadsafe(task.cancel))


@dataclass(slots=True)
class _Capture:
    """What `Roles.complete` and DSPy's LMs hand their calls to."""

    roles: Roles
    meter: Meter
    error: ManywaysError | None = None
    _repeats: dict[str, Iterator[int]] = field(default_factory=dict)

    async def complete(self, engine: Engine, model: Model, request: ChatRequest) -> Reply:
        """Get a reply from `engine`. Another engine keeps its store and budget, and the job's holds too."""
        with self._calling():
            if engine is not self.roles.engine:
                model = _charged_to(self.roles.engine, model)
            reply = await engine.complete(model, request)
        self.meter.add(f"{model.name} {request}", reply.usage)
        return reply

    def call(self, lm: Any, plain: Callable[..., Any], prompt: Any, options: Mapping[str, Any]) -> Any:
        return self.roles.engine.run(
            self.acall(lm, lambda *given, **more: in_thread(lambda: plain(*given, **more)), prompt, options)
        )

    async def acall(
        self, lm: Any, plain: Callable[..., Awaitable[Any]], prompt: Any, options: Mapping[str, Any]
    ) -> Any:
        """Answer a call to a user's LM: through the engine if it can carry it whole, else as DSPy would."""
        with self._calling():
            deployment = self.roles.engine.model(lm).deployments[0]
        sent = repr((prompt, options))
        # With DSPy's cache off, a call that is made again is a new sample, as in a vote.
        wanted = lm.cache if options.get("cache") is None else options["cache"]
        is_cached = wanted and (dspy.cache.enable_memory_cache or dspy.cache.enable_disk_cache)
        repeat = 0 if is_cached else self.count_repeat(f"{deployment.identity} {sent}")
        if request := _for_engine(lm, prompt, options):
            rollout_id = options.get("rollout_id", lm.kwargs.get("rollout_id"))
            through = EngineLM(Roles(self.roles.engine, lm, on_reply=self.roles.on_reply))
            try:
                answer = await through.acall(
                    request, rollout_id=(rollout_id, repeat) if repeat else rollout_id
                )
                return [answer.text] if isinstance(prompt, str) else answer
            except CallFailed as error:
                # Else DSPy makes the call, since the user's code expects its error or its empty reply.
                if error.reason == OUTAGE:
                    raise
        sampling = {**lm.kwargs, **options}
        limit = prompt.config.max_tokens if isinstance(prompt, lm15.Request) else sampling.get("max_tokens")
        most = _most(deployment, sent, limit or deployment.info.longest_reply or LARGEST_MAX_TOKENS)
        most = total([most] * (sampling.get("n") or 1))
        with self._calling(), dspy.track_usage() as tracker:
            async with _charging(self.roles.engine, deployment, most) as bill:
                response = await plain(lm, prompt, **options)
                usage = total(  # nothing, where DSPy's cache held the reply
                    deployment.usage(each.get("prompt_tokens") or 0, each.get("completion_tokens") or 0)
                    for each in tracker.usage_data[lm.model]
                )
                bill.append(usage)
        if counts := getattr(response, "usage", None):
            usage = deployment.usage(counts.input_tokens or 0, counts.output_tokens or 0)
        self.meter.add(f"{lm.model} {sent} {repeat}", usage)
        return response

    def count_repeat(self, call: str) -> int:
        """Return how often this call has been made before within the block."""
        return next(self._repeats.setdefault(call, itertools.count()))

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """Let the block's own calls through, and keep any error that must end the job."""
        end_with_caller()
        try:
            with dspy.context(manyways_capture=None):
                yield
        except ManywaysError as error:
            if not isinstance(error, CallFailed):
                self.error = self.error or error
            raise


def _for_engine(lm: Any, prompt: Any, options: Mapping[str, Any]) -> Any:
    """Return the request without the LM's own options, or None if the engine cannot carry the call whole."""
    if type(lm) is not dspy.LM or options.keys() & CLIENT_KEYS:
        return None
    if isinstance(prompt, str) and not (options.get("n") or lm.kwargs.get("n")):
        prompt = build_request(lm, prompt, options)
    elif options.keys() - {"cache", "rollout_id"} or not isinstance(prompt, lm15.Request):
        return None
    config, own, unset = prompt.config, build_request(lm, "?", {}).config, lm15.Config()
    if config.reasoning or config.logprobs is not None:  # the engine's replies leave these out
        return None
    names = [each.name for each in fields(config)]
    changed = {name: getattr(config, name) for name in names if getattr(config, name) != getattr(own, name)}
    if any(value == getattr(unset, name) for name, value in changed.items()):
        return None  # the call removes one of the LM's options
    request = replace(prompt, config=lm15.Config(**changed))
    try:
        chat_request(request)
    except InputError:
        return None
    return request


def _charged_to(payer: Engine, model: Model) -> Model:
    """Return the model, with every attempt to call it charged to `payer` as well."""

    def charged(deployments: tuple[Deployment, ...]) -> tuple[Deployment, ...]:
        return tuple(replace(each, transport=_ChargedTransport(payer, each)) for each in deployments)

    fallbacks = tuple(replace(each, deployments=charged(each.deployments)) for each in model.fallbacks)
    return replace(model, deployments=charged(model.deployments), fallbacks=fallbacks)


@dataclass(frozen=True, slots=True)
class _ChargedTransport:
    payer: Engine
    deployment: Deployment

    async def open(self) -> None:
        await self.deployment.transport.open()

    async def send(self, body: Mapping[str, Any]) -> RawReply:
        deployment, limit = self.deployment, body["max_tokens"]
        most = _most(deployment, json.dumps(body, ensure_ascii=False, default=str), limit)
        async with _charging(self.payer, deployment, most) as bill:
            try:
                raw = await deployment.transport.send(body)
            except AttemptFailed as failure:
                bill.append(deployment.usage(*failure.tokens) if failure.sent else Usage())
                raise
            prompt = raw.prompt_tokens or estimate_tokens(str(body["messages"]))
            reply = raw.completion_tokens or estimate_tokens(raw.reasoning + raw.content)
            bill.append(deployment.usage(prompt, reply, raw.billing))
        return raw

    async def close(self) -> None:
        """Do nothing: the transport belongs to its own engine."""


@asynccontextmanager
async def _charging(payer: Engine, deployment: Deployment, most: Usage) -> AsyncIterator[list[Usage]]:
    """Hold `most` of the payer's budget for a call that it does not make itself, from any event loop.

    The block appends what the call used. If it does not, as after an error, the call counts at `most`.
    """
    payer.check_priced([deployment])
    budget, bill = payer.admission.budget, list[Usage]()

    async def settle() -> None:
        budget.settle(most, bill[0] if bill else deployment.usage(0, 0), in_doubt=not bill)

    await in_thread(lambda: payer.run(budget.reserve(most)))
    try:
        yield bill
    finally:
        with suppress(ManywaysError):  # the job may have ended, and the reply is still worth storing
            await in_thread(lambda: payer.run(settle()))


def _most(deployment: Deployment, sent: str, max_tokens: int) -> Usage:
    """Return the most that a call could use, since no token is shorter than a byte."""
    prompt, price = len(sent.encode(errors="replace")), deployment.price
    return Usage(1, prompt, max_tokens, price.at_most(prompt, max_tokens, deployment.tier) if price else None)
