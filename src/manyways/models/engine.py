"""The one way to a model: every call passes the store, the caps, the rate limits and the retries here."""

import asyncio
import atexit
import itertools
import logging
import sys
from collections.abc import Coroutine, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from manyways.core.chat import ChatRequest, Reply
from manyways.core.errors import CallFailed, InputError, ManywaysError
from manyways.core.usage import Caps, Usage
from manyways.models.config.file import ModelConfig, read_config
from manyways.models.config.resolver import ModelResolver
from manyways.models.dispatch.admission import Admission
from manyways.models.dispatch.background import GRACE, BackgroundLoop, PendingCall, PendingCalls
from manyways.models.dispatch.dispatcher import Dispatcher
from manyways.models.dispatch.monitor import ReplyMonitor
from manyways.models.embedded.transport import EmbeddedTransport
from manyways.models.model import Model
from manyways.models.store import ReplyKeys, ReplyStore, StoredReply

if TYPE_CHECKING:
    import dspy

    from manyways.models.archive import ReplyJournal

__all__ = ["Engine", "Model"]

log = logging.getLogger(__name__)

T = TypeVar("T")

DEFAULT_CONCURRENCY = 8


class Engine:
    """Answers requests from the store, or else by calling a model. Any thread may use an engine.

    Nothing is opened, started or downloaded until a call needs it.

    Args:
        admission: Takes the place of the engine's own, for an engine whose limits are kept elsewhere.
    """

    def __init__(
        self,
        *,
        config: Path | None = None,
        concurrency: int | None = None,
        caps: Caps = Caps(),  # noqa: B008 (it is frozen)
        store: bool = True,
        seed: int = 0,
        admission: Admission | None = None,
    ) -> None:
        if concurrency is not None and concurrency < 1:
            raise InputError(f"--concurrency must be 1 or more, not {concurrency}.")
        self.concurrency = concurrency or DEFAULT_CONCURRENCY
        self.caps = caps
        self.seed = seed
        self.stop_early = True
        """Whether calls stop when replies are mostly of no use. Off for a server, whose clients differ."""
        self.config = None if config is None else Path(config).expanduser()
        self._models = ModelResolver(ModelConfig() if self.config is None else read_config(self.config))
        self.store = ReplyStore() if store else None
        self.admission = admission or Admission(caps, self.concurrency)
        self._dispatcher = Dispatcher(self.admission, seed, self.store, self._before_sending)
        self._monitor = ReplyMonitor()
        self._journal: ReplyJournal | None = None
        self._pending = PendingCalls()
        self._turns = itertools.count()
        self._loop = BackgroundLoop()
        self._closing = False
        atexit.register(self.close)

    @property
    def spent(self) -> Usage:
        """New spending only. Its calls are all the attempts that reached a server, failed ones too."""
        return self.admission.budget.spent

    @property
    def idle_places(self) -> int:
        """How many more calls could be sent now, with none waiting behind them."""
        return max(0, self.concurrency - len(self._pending))

    def model(self, name_or_lm: "str | dspy.BaseLM") -> Model:
        """Resolve an alias, a LiteLLM model string, an embedded model or an LM, without calling it."""
        if isinstance(name_or_lm, str):
            model = self._models.named(name_or_lm)
        else:
            from manyways.models.transports.dspy_lm import deployment_of

            deployment = deployment_of(name_or_lm)
            model = Model(deployment.name, (deployment,))
        unpriced = [each.name for each in model.every_deployment if each.price is None]
        if self.caps.cost is not None and unpriced:
            place = "its model_info in the config" if isinstance(name_or_lm, str) else "the LM's arguments"
            raise InputError(
                f"--max-cost cannot be held, because the price of {unpriced[0]} is unknown. Add "
                f"input_cost_per_token and output_cost_per_token to {place}, or use --max-total-tokens."
            )
        return model

    def prepare(self, model: Model) -> None:
        """Start an embedded model now, rather than at the first reply that is not in the store."""
        for deployment in model.deployments:
            if deployment.embedded:
                self.run(deployment.transport.open())

    def run(self, job: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine on the engine's loop, with the caller's context variables, and wait for it."""
        return self._loop.run(job)

    async def complete(self, model: Model, request: ChatRequest) -> Reply:
        """Get a reply, from any event loop. Raises `CapReached`, `ModelError` or `CallFailed`."""
        if not self._loop.is_current:
            return await asyncio.wrap_future(self._loop.submit(self.complete(model, request)))
        keys, turn = model.keys(request, self.seed), next(self._turns)
        question = request.messages[-1].content
        stored = self.find(model, keys)
        if not stored and (self.store or self._journal):
            keys = replace(keys, former=model.former_keys(request, self.seed))
            stored = self.find(model, keys)
        if stored:
            reply = self._reuse(model, request, stored)
        elif self._closing:
            raise ManywaysError("This engine is closed. Make a new one.")
        else:
            try:
                reply = await self._pending.join(keys.exact, lambda it: self._fetch(model, request, keys, it))
            except CallFailed as error:
                self._monitor.note_reply(model, question, turn, error.reason)
                self._check_replies(model)
                raise
        self._monitor.note_reply(model, question, turn, None)
        if reply.token_logprobs is not None and not (request.logprobs and reply.token_logprobs):
            reply = replace(reply, token_logprobs=None)
        return reply

    def note_answer(self, model: Model, reply: Reply, *, readable: bool, way: str, question: str) -> None:
        """Say whether a reply gave an answer. Raises `ModelError` once most of a model's replies do not.

        What costs nothing never stops a job: a stored reply, or one from an embedded model.
        """
        if readable or not (reply.stored or model.embedded):
            defect = None if readable else "cut_off" if reply.truncated else "unreadable"
            self._monitor.note_answer(model, question, next(self._turns), defect, way)
            if defect:
                self._check_replies(model)

    def stored(self, model: Model, request: ChatRequest) -> Reply | None:
        """Return the stored reply to a request, if there is one. It calls nothing and creates no file."""
        keys = replace(model.keys(request, self.seed), former=model.former_keys(request, self.seed))
        held = self._held(model, keys)
        return held and self._reuse(model, request, held[1])

    def reply_lengths(self, model: Model, most: int = 500) -> list[int]:
        """Return the completion tokens of the model's latest stored replies, newest first."""
        sources = {each for own in model.deployments for each in own.identities}
        return self.store.reply_lengths(sources, most) if self.store else []

    @contextmanager
    def keeping(self, path: Path) -> Iterator[None]:
        """Within the block, answer first from the replies in `path`, and add to it each one that is used."""
        from manyways.models.archive import ReplyJournal

        with closing(ReplyJournal(path)) as self._journal:
            try:
                yield
            finally:
                self._journal = None

    def find(self, model: Model, keys: ReplyKeys) -> StoredReply | None:
        """Return the stored reply under these keys, and count it as used."""
        held = self._held(model, keys)
        if held and self._journal:
            self._journal.add(*held)
        return held and held[1]

    def save(self, keys: ReplyKeys, stored: StoredReply) -> None:
        """Keep a new reply."""
        if self.store:
            self.store.put(keys.place(stored.reply, self.store.get([keys.uncapped])), stored)
        if self._journal:
            self._journal.add(keys.place(stored.reply, self._journal.get([keys.uncapped])), stored)

    def close(self) -> None:
        """Let the replies that are on their way reach the store, then release everything."""
        if self._closing:
            return
        if self._loop.is_current:
            raise RuntimeError("An engine cannot be closed from a coroutine that it runs.")
        self._closing = True
        atexit.unregister(self.close)
        transports = {each.transport for model in self._models.resolved() for each in model.every_deployment}
        errors = (sys.exception(), getattr(sys, "last_value", None))  # the second is for a close at exit
        hurried = self._loop.interrupted or any(isinstance(error, KeyboardInterrupt) for error in errors)
        try:
            if self._loop.running:
                self.run(self._pending.drain(GRACE if hurried else None))
        finally:
            if self._loop.running:
                for transport in transports:
                    self.run(transport.close())
            self._loop.stop()
            self._close_store()
            for transport in transports:
                if isinstance(transport, EmbeddedTransport):
                    transport.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __deepcopy__(self, _memo: object) -> Self:
        """Return the same engine, so that copies of a program share one budget and one rate limit."""
        return self

    def _held(self, model: Model, keys: ReplyKeys) -> tuple[str, StoredReply] | None:
        for place in (self._journal, self.store):
            held = place.get(keys.all) if place else {}
            # A reply from a fallback counts only while that is still one of the model's fallbacks.
            if key := keys.choose(held, model.deployment):
                return key, held[key]
        return None

    def _reuse(self, model: Model, request: ChatRequest, stored: StoredReply) -> Reply:
        """Return a stored reply at today's price."""
        deployment, reply = model.deployment(stored.source), stored.reply
        assert deployment is not None
        self._dispatcher.note_stored(deployment, request, reply)
        usage = deployment.usage(reply.usage.prompt_tokens, reply.usage.completion_tokens, stored.billing)
        return reply if reply.stored and usage == reply.usage else replace(reply, usage=usage, stored=True)

    async def _fetch(self, model: Model, request: ChatRequest, keys: ReplyKeys, call: PendingCall) -> Reply:
        """Call the model and store its reply."""
        stored = await self._dispatcher.answer(model, request, call)
        self.save(keys, stored)
        return stored.reply

    def _before_sending(self, model: Model) -> None:
        self._check_replies(model)
        if self.store:
            self.store.make_ready()

    def _check_replies(self, model: Model) -> None:
        if self.stop_early:
            self._monitor.check(model)

    def _close_store(self) -> None:
        try:
            if self.store:
                self.store.close()
        except ManywaysError as error:
            log.warning("The last replies could not be stored. %s", error)
