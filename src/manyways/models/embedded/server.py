"""Runs llama.cpp's OpenAI-compatible server inside this process."""

import atexit
import os
import secrets
import threading
from pathlib import Path
from typing import Any

from manyways.core.errors import InputError, ModelError
from manyways.models.embedded.catalog import SLOTS
from manyways.models.embedded.progress import Startup
from manyways.models.embedded.relay import Relay
from manyways.models.embedded.weights import gguf_path

_CGROUP = Path("/sys/fs/cgroup")


class EmbeddedServer:
    """One model, served on a loopback port to whoever has `api_key`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.api_key = secrets.token_urlsafe(24)
        self._startup = Startup()
        self._lock = threading.Lock()
        self._llama: Any = None
        self._relay: Relay | None = None

    def start(self) -> str:
        """Download and convert the model if need be, load it, and return the base URL."""
        with self._lock:
            if self._relay is None:
                threads, context = thread_count(), context_size()
                path = gguf_path(self.name, threads=threads, startup=self._startup)
                self._startup.check()
                atexit.register(self.stop)
                self._llama = self._load(path, threads, context)
                self._relay = Relay(self._llama.listening_address, context=context)
            return f"{self._relay.url}/v1"

    def stop(self) -> None:
        """Drop open requests and free the model. From another thread, this also cancels `start`."""
        self._startup.cancel()
        with self._lock:
            atexit.unregister(self.stop)
            if self._relay:
                self._relay.close()
            self._relay = None
            self._llama = None  # xllamacpp shuts down when the last reference goes
            self._startup = Startup()

    def _load(self, path: Path, threads: int, context: int) -> Any:
        import xllamacpp

        try:
            llama = xllamacpp.Server(self._settings(path, threads, context))
        except RuntimeError as error:
            raise ModelError(
                f"llama.cpp could not load {path}. The file may be cut short, of an architecture that it "
                "does not know, or too large for this machine's memory. Delete it, or name another model."
            ) from error
        # Returns once llama.cpp's loop is running. A stop that came before then would be missed.
        llama.handle_metrics()
        return llama

    def _settings(self, path: Path, threads: int, context: int) -> Any:
        """Configure llama.cpp for a CPU.

        Weights stay repacked, flash attention on and the context at 16 bits: on an AVX2 core, giving
        up any one of these cost a quarter or more of the speed on prompts.
        """
        import xllamacpp

        settings = xllamacpp.CommonParams()
        settings.model.path = str(path)
        settings.model_alias = {"local"}  # else replies carry the file's path
        settings.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE  # mapped, it is held twice
        settings.warmup = False
        settings.verbosity = -1

        settings.hostnames = ["127.0.0.1"]
        settings.port = 0
        settings.api_keys = [self.api_key]
        settings.ui = False
        settings.endpoint_metrics = True

        settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = threads
        settings.n_batch = settings.n_ubatch = 128  # a stop waits for the batch in hand
        settings.n_parallel = SLOTS
        settings.n_ctx = context
        settings.kv_unified = True
        # Each slot keeps its last prompt where it lies, with no second copy in memory.
        settings.cache_prompt = True
        settings.cache_idle_slots = False
        settings.cache_ram_mib = 0
        # Ends thoughts that reach their budget. Cut off in mid-sentence, a model thinks on in its reply.
        settings.sampling.reasoning_budget_message = "\n\nTime is up, so I will give my final answer now.\n"
        return settings


def context_size() -> int:
    """Return the tokens of context. Slots share them, so one long prompt fits as well as eight usual ones."""
    return _setting("MANYWAYS_CONTEXT", low=256, high=2**20) or 8192


def thread_count() -> int:
    """Choose few enough threads: they wait by spinning, so one too many costs far more than one too few."""
    if chosen := _setting("MANYWAYS_THREADS", low=1, high=512):
        return chosen
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # On larger machines half the count is usually hyper-threads or slow efficiency cores.
    useful = min(cores, max(4, cores // 2), 16)
    return min(useful, _container_quota() or useful)


def _container_quota() -> int | None:
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = map(int, " ".join((_CGROUP / file).read_text() for file in files).split())
        except (OSError, ValueError):  # no such cgroup, or a quota of "max"
            continue
        if quota > 0:
            return max(1, quota // period)
    return None


def _setting(variable: str, *, low: int, high: int) -> int | None:
    text = os.environ.get(variable, "").strip()
    if not text:
        return None
    if not text.isdecimal() or not low <= int(text) <= high:
        raise InputError(f"{variable} must be a whole number from {low} to {high}, not {text!r}.")
    return int(text)
