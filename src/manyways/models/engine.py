"""The one way to a model: every call passes the store, the budget, the rate limits and the retries here."""

import asyncio
import atexit
import itertools
import logging
import sys
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Collection, Coroutine, Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from manyways.core.chat import ChatRequest, Reply
from manyways.core.errors import CallFailed, InputError, ManywaysError
from manyways.core.forking import abandon, on_fork
from manyways.core.spelling import option
from manyways.core.usage import Caps, Usage
from manyways.models.claims import claims
from manyways.models.config.file import ModelConfig, read_config
from manyways.models.config.resolver import ModelResolver
from manyways.models.dispatch import routing
from manyways.models.dispatch.admission import Admission
from manyways.models.dispatch.background import CLOSED, GRACE, BackgroundLoop, PendingCall, PendingCalls
from manyways.models.dispatch.dispatcher import Dispatcher
from manyways.models.dispatch.monitor import Reading, ReplyMonitor, digest
from manyways.models.model import Deployment, Model
from manyways.models.options import check_options
from manyways.models.replies import KeptReplies
from manyways.models.store import ReplyKeys, ReplyStore, StoredReply
from manyways.models.transports.base import default_timeout
from manyways.models.transports.failures import is_error_page

if TYPE_CHECKING:
    import dspy

__all__ = ["Engine", "Model"]

log = logging.getLogger(__name__)

T = TypeVar("T")

DEFAULT_CONCURRENCY = 8

NewReply = tuple[ReplyKeys, StoredReply]


@dataclass(frozen=True, slots=True)
class Claim:
    """The sole right to call for a reply, or the reply itself if it has been stored meanwhile."""

    stored: StoredReply | None
    end: Callable[[NewReply | None], None]
    """Stores the new reply, if there is one, and passes the right on. It must always be called."""


class Engine:
    """Answers requests from the store, or else by calling a model. Any thread may use an engine.

    Nothing is opened, started or downloaded until a call needs it. All of it is freed by `close`, or once the
    engine is dropped. In the child of a fork it starts afresh, under the same budget.

    Args:
        admission: Takes the place of the engine's own, for an engine whose limits are kept elsewhere.
    """

    def __init__(
        self,
        *,
        config: str | Path | None = None,
        concurrency: int | None = None,
        caps: Caps = Caps(),  # noqa: B008 (it is frozen)
        store: bool = True,
        seed: int = 0,
        admission: Admission | None = None,
    ) -> None:
        if concurrency is not None and concurrency < 1:
            raise InputError(f"{option('concurrency')} must be 1 or more, not {concurrency}.")
        self.concurrency = concurrency or DEFAULT_CONCURRENCY
        self.caps = caps
        self.seed = seed
        self.stop_early = True
        """Whether calls stop when replies are mostly of no use. Off for a server, whose clients differ."""
        self.config = None if config is None else Path(config).expanduser()
        self.settings = ModelConfig() if self.config is None else read_config(self.config)
        self.store = ReplyStore() if store else None
        self.admission = admission or Admission(caps, self.concurrency)
        self.closed = False
        self._claims = self.store and caps.calls != 0 and self.store.path.resolve().with_suffix(".claims")
        self._monitors = defaultdict[str, ReplyMonitor](ReplyMonitor)
        self._replies = KeptReplies(self.store)
        self._noticed: set[str | None] = {None}
        self._turns = itertools.count()
        self._start()
        _engines.add(self)
        on_fork(self, in_child=Engine._start_in_child)

    @property
    def spent(self) -> Usage:
        """New spending only. Its calls are all the attempts that reached a server, failed ones too."""
        return self.admission.budget.spent

    def model(self, name_or_lm: "str | dspy.BaseLM") -> Model:
        """Resolve an alias, a LiteLLM model string, an embedded model or an LM, without calling it."""
        if isinstance(name_or_lm, str):
            model = self._models.named(name_or_lm)
        else:
            from manyways.models.config.dspy_lm import deployment_of

            deployment = deployment_of(name_or_lm)
            model = Model(deployment.name, (deployment,))
        for notice in {each.info.deprecation for each in model.every_deployment} - self._noticed:
            self._noticed.add(notice)
            log.warning("%s", notice)
        self.check_priced(model.every_deployment)
        return model

    def check_priced(self, deployments: Iterable[Deployment]) -> None:
        """Refuse a limit on cost if a deployment has no price."""
        for each in deployments:
            if self.caps.cost is not None and each.price is None:
                place = "the LM's arguments" if each.lm else "its model_info in the config"
                raise InputError(
                    f"{option('max_cost')} cannot be held, because the price of {each.name} is unknown. Add "
                    f"input_cost_per_token and output_cost_per_token to {place}, or use "
                    f"{option('max_total_tokens')}."
                )

    def run(self, job: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine on the engine's loop, with the caller's context variables, and wait for it."""
        return self._loop.run(job)

    async def complete(self, model: Model, request: ChatRequest) -> Reply:
        """Get a reply, from any event loop. Raises `CapReached`, `ModelError` or `CallFailed`."""
        if not self._loop.is_current:
            return await asyncio.wrap_future(self._loop.submit(self.complete(model, request)))
        check_options(request.options)
        keys, turn = model.keys(request, self.seed), next(self._turns)
        question = request.messages[-1].content
        sources = sources_of(routing.first_choices(model))
        stored = self.find(model, keys, sources)
        if not stored and (former := self._replies.former_keys(model, request, self.seed)):
            keys = replace(keys, former=former)
            stored = self.find(model, keys, sources)
        if stored:
            reply = self._reuse(model, request, stored)
        elif self.closed:
            raise ManywaysError(CLOSED)
        else:
            # Another name for the same deployment may have other fallbacks, or none.
            shared = f"{keys.exact} {model.name}" if model.fallbacks else keys.exact
            try:
                reply = await self._pending.join(
                    shared,
                    lambda call: self._fetch(model, request, keys, call),
                    in_context=model.deployments[0].lm is not None,
                )
            except CallFailed as error:
                self._monitors[model.name].note_reply(question, turn, error.reason)
                self._check_replies(model)
                raise
        self._monitors[model.name].note_reply(question, turn, None)
        if reply.token_logprobs is not None and not (request.logprobs and reply.token_logprobs):
            reply = replace(reply, token_logprobs=None)
        return reply

    def note_answer(self, model: Model, reply: Reply, *, readable: bool, way: str, question: str) -> None:
        """Say whether a reply gave an answer. Raises `ModelError` once most of a model's replies do not."""
        defect = None if readable else "cut_off" if reply.truncated else "unreadable"
        free = reply.stored or model.embedded
        self.note_reading(model, Reading(digest(question), digest(reply.text), way, defect, free))

    def note_reading(self, model: Model, reading: Reading) -> None:
        """Count a reading towards a stop, which takes the replies behind it out of the store."""
        if suspects := self._monitors[model.name].note_reading(reading, next(self._turns)):
            self._replies.discard(suspects)
        if reading.defect and not reading.free:
            self._check_replies(model)

    def stored(self, model: Model, request: ChatRequest, *, used: bool = False) -> Reply | None:
        """Return the stored reply to a request, if there is one. If `used`, the job's archive gets it too."""
        sources = sources_of(routing.first_choices(model))
        stored = self._replies.find(self._every_key(model, request), sources, used=used)
        return self._reuse(model, request, stored) if stored else None

    def store_in_parts(
        self, model: Model, whole: ChatRequest, reply: Reply, parts: Iterable[tuple[ChatRequest, str, int]]
    ) -> None:
        """Replace a batch's stored reply by one for each part, given with its text and its prompt tokens."""
        source = next(each for each in model.deployments if each.name == reply.model)
        for request, text, tokens in parts:
            part = Reply(text, source.usage(tokens, 0), reply.model)
            self._replies.save(
                model.keys(request, self.seed), StoredReply(part, source.identity, source.endpoint)
            )
        self._replies.discard([(model.keys(whole, self.seed), digest(reply.text))])

    def reply_lengths(self, model: Model, most: int = 500) -> list[int]:
        """Return the completion tokens of the model's latest stored replies, newest first."""
        return self.store.reply_lengths(sources_of(model.deployments), most) if self.store else []

    def keeping(self, path: Path) -> AbstractContextManager[None]:
        """Within the block, answer first from the replies in `path`. At its end, add those that were used."""
        return self._replies.keeping(path)

    def find(self, model: Model, keys: ReplyKeys, sources: Collection[str]) -> StoredReply | None:
        """Return the stored reply under these keys from one of these deployments, and count it as used."""
        if stored := self._replies.find(keys, sources, used=True):
            self._monitors[model.name].note_used(keys, stored)
        return stored

    async def claim(self, model: Model, keys: ReplyKeys) -> Claim:
        """Wait while another engine or process on this store is calling for the same reply."""
        patience = max(default_timeout(each.tier) for each in model.deployments)
        release = await claims.take(self._claims, keys.exact, patience) if self._claims else lambda: None
        monitor, began = self._monitors[model.name], time.monotonic()

        def end(new: NewReply | None) -> None:
            try:
                if new and began > monitor.discarded_at:
                    monitor.note_used(*new)
                    self._replies.save(*new)
            finally:
                release()

        try:
            return Claim(self.find(model, keys, sources_of(routing.first_choices(model))), end)
        except BaseException:
            release()
            raise

    def check_ready(self, model: Model) -> None:
        """Raise if a call would be wasted: the model is stopped, or the store cannot be written."""
        self._check_replies(model)
        if self.store:
            self.store.make_ready()

    def close(self) -> None:
        """Let the replies that are on their way reach the store, then release everything."""
        if self.closed:
            return
        if self._loop.is_current:
            raise RuntimeError("An engine cannot be closed from a coroutine that it runs.")
        self.closed = True
        self._on_drop.detach()
        _free(*self._resources)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __deepcopy__(self, _memo: object) -> Self:
        """Return the same engine, so that copies of a program share one budget and one rate limit."""
        return self

    def _start(self) -> None:
        """Make all that belongs to one process and one event loop."""
        self._models = ModelResolver(self.settings)
        self._loop, self._pending = BackgroundLoop(), PendingCalls()
        self._resources = self._loop, self._pending, self._models, self.store
        self._dispatcher = Dispatcher(self.admission, self.seed, self.store)
        self._on_drop = weakref.finalize(self, _free_dropped, *self._resources)
        self._on_drop.atexit = False

    def _start_in_child(self) -> None:
        """Leave the parent its connections. The thread that served them is not in this process."""
        if not self.closed:
            self._on_drop.detach()
            abandon(self._resources)
            self._start()

    def _every_key(self, model: Model, request: ChatRequest) -> ReplyKeys:
        former = self._replies.former_keys(model, request, self.seed)
        return replace(model.keys(request, self.seed), former=former)

    def _reuse(self, model: Model, request: ChatRequest, stored: StoredReply) -> Reply:
        """Return a stored reply at today's price."""
        deployment, reply = model.deployment(stored.source), stored.reply
        assert deployment is not None
        self._dispatcher.note_stored(deployment, request, reply)
        usage = deployment.usage(reply.usage.prompt_tokens, reply.usage.completion_tokens, stored.billing)
        return reply if reply.stored and usage == reply.usage else replace(reply, usage=usage, stored=True)

    async def _fetch(self, model: Model, request: ChatRequest, keys: ReplyKeys, call: PendingCall) -> Reply:
        """Call the model, and store the reply under the keys of the model that gave it."""

        async def find(route: routing.Route) -> StoredReply | None:
            fallback = route.fallback or model
            sources = sources_of((route.deployment, *routing.first_choices(fallback)))
            own = await self._find_later(model, self._every_key(fallback, request), sources)
            return own or await self._find_later(model, keys, sources)  # where earlier releases put it

        routes, check = self._dispatcher.routes(model, request), lambda: self.check_ready(model)
        async with self._dispatcher.under_way[model.deployments[0].limits.lane]:
            claim, new = await self.claim(model, keys), None
            try:
                if claim.stored:
                    return self._reuse(model, request, claim.stored)
                route, stored = await self._dispatcher.answer(routes, request, call, find, check)
                if not (stored.reply.stored or is_error_page(stored.reply.text, request)):
                    new = route.fallback.keys(request, self.seed) if route.fallback else keys, stored
            finally:
                claim.end(new)
        if route.fallback is None:
            return stored.reply
        reply = self._reuse(route.fallback, request, stored) if stored.reply.stored else stored.reply
        return replace(reply, usage=replace(reply.usage, fallbacks=1, outages=int(routing.is_outage(routes))))

    async def _find_later(
        self, model: Model, keys: ReplyKeys, sources: Collection[str]
    ) -> StoredReply | None:
        """Do as `find` does, in a call that can wait for a store that is kept elsewhere."""
        return self.find(model, keys, sources)

    def _check_replies(self, model: Model) -> None:
        if self.stop_early:
            self._monitors[model.name].check(model.name)


def sources_of(deployments: Collection[Deployment]) -> frozenset[str]:
    """Return the identities under which these deployments' replies are stored."""
    return frozenset(identity for each in deployments for identity in each.identities)


def _free(
    loop: BackgroundLoop, pending: PendingCalls, models: ModelResolver, store: ReplyStore | None
) -> None:
    """Do what `Engine.close` does. It takes no engine, so that it can run once that is dropped."""
    errors = (sys.exception(), getattr(sys, "last_value", None))  # the second is for a close at exit
    hurried = loop.interrupted or any(isinstance(error, KeyboardInterrupt) for error in errors)
    try:
        if loop.running:
            loop.run(pending.drain(GRACE if hurried else None))
    finally:
        for transport in models.transports() if loop.running else ():
            loop.run(transport.close())
        loop.stop()
        try:
            if store:
                store.close()
        except ManywaysError as error:
            log.warning("The last replies could not be stored. %s", error)


def _free_dropped(loop: BackgroundLoop, *others: Any) -> None:
    """Free an engine from the garbage collector, which may run on any thread and with any lock held."""
    freeing = threading.Thread(target=_free, args=(loop, *others), name="manyways-close", daemon=True)
    with suppress(RuntimeError):  # no thread can start once the interpreter is exiting
        freeing.start()
        if not loop.is_current:
            freeing.join(GRACE)


_engines: weakref.WeakSet[Engine] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for engine in list(_engines):
        engine.close()
