"""What an engine has open, kept apart from it so that all of it can be freed once the engine is dropped."""

import logging
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field

from manyways.core.errors import ManywaysError
from manyways.models.config.resolver import ModelResolver
from manyways.models.dispatch.background import GRACE, BackgroundLoop, PendingCalls
from manyways.models.embedded.transport import EmbeddedTransport
from manyways.models.store import ReplyStore

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class EngineResources:
    """An engine's connections, store and thread. Nothing here refers to the engine while it is idle."""

    models: ModelResolver
    store: ReplyStore | None
    loop: BackgroundLoop = field(default_factory=BackgroundLoop)
    pending: PendingCalls = field(default_factory=PendingCalls)

    def free(self) -> None:
        """Let the replies that are on their way reach the store, then release everything."""
        loop = self.loop
        transports = {each.transport for model in self.models.resolved() for each in model.every_deployment}
        errors = (sys.exception(), getattr(sys, "last_value", None))  # the second is for a close at exit
        hurried = loop.interrupted or any(isinstance(error, KeyboardInterrupt) for error in errors)
        try:
            if loop.running:
                loop.run(self.pending.drain(GRACE if hurried else None))
        finally:
            if loop.running:
                for transport in transports:
                    loop.run(transport.close())
            loop.stop()
            self._close_store()
            for transport in transports:
                if isinstance(transport, EmbeddedTransport):
                    transport.stop()

    def free_dropped(self) -> None:
        """Free it all from the garbage collector, which may run on any thread and with any lock held."""
        freeing = threading.Thread(target=self.free, name="manyways-close", daemon=True)
        with suppress(RuntimeError):  # no thread can start once the interpreter is exiting
            freeing.start()
            if not self.loop.is_current:
                freeing.join(GRACE)

    def _close_store(self) -> None:
        try:
            if self.store:
                self.store.close()
        except ManywaysError as error:
            log.warning("The last replies could not be stored. %s", error)
