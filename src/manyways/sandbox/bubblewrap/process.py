"""Runs a command in bubblewrap, and kills it if it exceeds a limit on time, output or memory."""

import json
import mmap
import os
import re
import secrets
import selectors
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from manyways.sandbox import guest
from manyways.sandbox.bubblewrap import confinement
from manyways.sandbox.result import (
    MAX_MEMORY,
    MAX_OUTPUT,
    MAX_STRETCH,
    OUT_OF_MEMORY,
    TIMED_OUT,
    TOO_MUCH_OUTPUT,
    ExecutionResult,
    failed,
    produced,
)

SWITCH = "MANYWAYS_BUBBLEWRAP"

_BUILD_SECONDS = 30.0
_TICK_SECONDS = 0.05
_SPARE_USERS = range(60_600, 61_100)  # above the ids of people, below those that systemd hands out


@dataclass(frozen=True, slots=True)
class SandboxJob:
    """A command, its files (by name, in /job), the paths that it may read, and an optional build step."""

    command: tuple[str, ...]
    files: Mapping[str, str]
    paths: tuple[Path, ...]
    build: tuple[str, ...] = ()


def why_absent() -> str | None:
    """Return why bubblewrap cannot be used here and how to fix that, or None if it may work."""
    if os.environ.get(SWITCH, "").lower() in {"0", "off", "no", "false"}:
        return f"Bubblewrap is switched off. Unset {SWITCH} to run this code."
    if not confinement.supported():
        return "This code runs only in bubblewrap, which needs Linux on x86-64 or ARM64."
    if shutil.which("bwrap") is None:
        return "This code runs only in bubblewrap. Install it, as with `apt install bubblewrap`."
    return None


def run(job: SandboxJob, timeout: float) -> ExecutionResult:
    """Run a job in a new sandbox, and return what it printed."""
    with ExitStack() as stack:
        started, starting = os.pipe()
        stack.callback(os.close, started)
        stack.callback(os.close, starting)
        system_calls = _descriptor(confinement.system_call_filter(), stack)
        launcher = guest.script("launcher").read_text(encoding="utf-8")
        sources = {**job.files, "launcher.py": launcher}
        files = {name: _descriptor(text.encode(), stack) for name, text in sources.items()}
        # The limit on processes does not bind root, so root's programs run as a user without an account.
        user = secrets.choice(_SPARE_USERS) if os.geteuid() == 0 else None
        request = {
            "user": user,
            "limits": confinement.LIMITS,
            "build": job.build,
            "command": job.command,
            "started": starting,
        }
        process = subprocess.Popen(
            [
                shutil.which("bwrap") or "bwrap",
                *confinement.isolation(as_root=user is not None),
                *("--seccomp", str(system_calls)),
                *confinement.file_system(job.paths, files),
                *(str(confinement.PYTHON), "-I", "-S", "/job/launcher.py", json.dumps(request)),
            ],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # For bubblewrap itself too, since the program can read its environment in /proc.
            env=confinement.ENVIRONMENT,
            pass_fds=(starting, system_calls, *files.values()),
        )
        return _watch(stack.enter_context(process), started, timeout)


def _descriptor(content: bytes, stack: ExitStack) -> int:
    file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    file.write(content)
    file.seek(0)
    return file.fileno()


class _Watchdog:
    """Checks the time and the memory of a process and its descendants, at most every `_TICK_SECONDS`."""

    def __init__(self, pid: int, seconds: float) -> None:
        self._pid = pid
        self._seconds = seconds
        self._start = self._checked = time.monotonic()
        self._waited = 0.0

    def check(self) -> ExecutionResult | None:
        now = time.monotonic()
        if now - self._checked < _TICK_SECONDS:
            return None
        self._checked = now
        processes = _process_tree(self._pid)
        # A resource limit counts each process alone, so the sum is checked here.
        if sum(map(_resident_pages, processes)) * mmap.PAGESIZE > MAX_MEMORY:
            return OUT_OF_MEMORY
        for pid in processes:
            for thread in _threads(pid):
                self._waited = max(self._waited, _second_field(thread / "schedstat") / 1e9)
        allowed = min(self._seconds + self._waited, MAX_STRETCH * self._seconds)
        return TIMED_OUT if now - self._start > allowed else None


def _watch(process: subprocess.Popen[bytes], started: int, timeout: float) -> ExecutionResult:
    """Collect the result. The clock starts when the pipe `started` is written to, after any compiling."""
    assert process.stdout is not None
    assert process.stderr is not None
    output, errors = bytearray(), bytearray()
    try:
        streams = {process.stdout.fileno(): output, process.stderr.fileno(): errors}
        if exceeded := _collect(process, streams, started, timeout):
            return exceeded
    finally:
        _end(process)
    if process.returncode == 0:
        return produced(output.decode(errors="replace"))
    return failed(
        _reason(errors.decode(errors="replace")) or f"The program exited with {process.returncode}."
    )


def _collect(
    process: subprocess.Popen[bytes], streams: dict[int, bytearray], started: int, timeout: float
) -> ExecutionResult | None:
    """Read the output into `streams` until the sandbox ends. Return the error if it exceeds a limit."""
    watchdog = _Watchdog(process.pid, _BUILD_SECONDS)
    with selectors.DefaultSelector() as selector:
        for descriptor in (*streams, started):
            selector.register(descriptor, selectors.EVENT_READ)
        # Bubblewrap itself holds both streams, so they close only when the whole sandbox has ended.
        while streams.keys() & selector.get_map().keys():
            for key, _ in selector.select(_TICK_SECONDS):
                if key.fd == started:
                    watchdog = _Watchdog(process.pid, timeout)
                    selector.unregister(started)
                elif chunk := os.read(key.fd, 65_536):
                    streams[key.fd] += chunk
                else:
                    selector.unregister(key.fd)
            if sum(map(len, streams.values())) > MAX_OUTPUT:
                return TOO_MUCH_OUTPUT
            if exceeded := watchdog.check():
                return exceeded
    process.wait()
    return None


def _end(process: subprocess.Popen[bytes]) -> None:
    """Kill the sandbox's first process, upon which the kernel kills all the others."""
    if process.poll() is None:
        for child in _children(process.pid):
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout=2)  # bubblewrap leaves once they are gone
        process.kill()
        process.wait()


def _resident_pages(pid: int) -> int:
    """Read a process's memory from any thread, because the first one reports none once it has ended."""
    return next(filter(None, (_second_field(thread / "statm") for thread in _threads(pid))), 0)


def _second_field(file: Path) -> int:
    """Read resident pages from `statm`, or nanoseconds spent waiting for a core from `schedstat`."""
    try:
        return int(file.read_text().split()[1])
    except (OSError, IndexError):
        return 0


def _process_tree(pid: int) -> list[int]:
    return [pid, *(descendant for child in _children(pid) for descendant in _process_tree(child))]


def _threads(pid: int) -> list[Path]:
    try:
        return list(Path(f"/proc/{pid}/task").iterdir())
    except OSError:
        return []


def _children(pid: int) -> list[int]:
    children: list[int] = []
    for thread in _threads(pid):
        with suppress(OSError):
            children += map(int, (thread / "children").read_text().split())
    return children


def _reason(errors: str) -> str:
    """Pick the line of a traceback or of a compiler's report that says what went wrong."""
    lines = errors.strip().splitlines() or [""]
    if "Traceback (most recent call last):" in lines:
        return lines[-1]
    return next((line for line in lines if re.search(r"(?i)error|exception", line)), lines[-1]).strip()
