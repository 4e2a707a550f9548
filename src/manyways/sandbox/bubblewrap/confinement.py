"""Decides what a program in bubblewrap can reach: its namespaces, files, environment and system calls."""

import errno
import os
import platform
import socket
import struct
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from manyways.sandbox.result import MAX_MEMORY, MAX_SCRATCH, MAX_TASKS

ENVIRONMENT = {
    "PATH": "/usr/bin:/bin",
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONHASHSEED": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}
LIMITS = {
    "RLIMIT_DATA": MAX_MEMORY,  # not RLIMIT_AS: Node and Java reserve far more than they use
    "RLIMIT_NPROC": MAX_TASKS,
    "RLIMIT_FSIZE": MAX_SCRATCH,
    "RLIMIT_NOFILE": 256,
    "RLIMIT_CORE": 0,
}

# Not all of /usr and /etc: projects live in /usr/src, and secrets in /etc and /usr/local/etc.
_SYSTEM = (
    *("bin", "lib", "lib32", "lib64"),
    *(f"usr/{name}" for name in ("bin", "include", "lib", "lib32", "lib64", "libexec", "share")),
    *(f"usr/local/{name}" for name in ("include", "lib", "lib64", "libexec")),
    *("etc/alternatives", "etc/ld.so.cache", "etc/R", "etc/java", "etc/java*-openjdk", "etc/crypto-policies"),
)
# Packages are bound one by one, because the folder that holds them may hold the user's own code too.
_PACKAGES = (
    "dateutil",
    "mpmath",
    "networkx",
    "numpy",
    "pandas",
    "pytz",
    "scipy",
    "six",
    "sympy",
    "tzdata",
    "z3",
)

PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
"""The interpreter behind any virtual environment, whose own folder then need not be bound."""

_MACHINES = ("x86_64", "aarch64")
_AUDIT_ARCH = (0xC000003E, 0xC00000B7)

# Call numbers, one for each machine.
_SOCKET = (41, 198)
_CLONE = (56, 220)
_MMAP = (9, 222)
_DENIED = {
    # With a namespace of its own, a program could mount a scratch disk that has no limit.
    "unshare": (272, 97),
    "setns": (308, 268),
    "mount": (165, 40),
    "clone3": (435, 435),  # a filter cannot see its flags; the C library falls back to clone
    # Memory that no process is charged for.
    "memfd_create": (319, 279),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    # The user's keyrings are inherited across namespaces.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # Large parts of the kernel that no calculation needs.
    "bpf": (321, 280),
    "io_uring_setup": (425, 425),
    "perf_event_open": (298, 241),
    "ptrace": (101, 117),
    "userfaultfd": (323, 282),
}

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT, _FOURTH_ARGUMENT = 0, 4, 16, 40
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_X32_CALL = 0x40000000
_CLONE_NEWUSER = 0x10000000
_MAP_SHARED, _MAP_ANONYMOUS = 0x01, 0x20


def isolation(*, as_root: bool) -> list[str]:
    """Return bubblewrap's options for namespaces and capabilities."""
    options = ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    options += ["--hostname", "localhost", "--new-session", "--die-with-parent", "--cap-drop", "ALL"]
    return options + (
        ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"] if as_root else ["--unshare-user"]
    )


def file_system(paths: tuple[Path, ...], files: Mapping[str, int]) -> list[str]:
    """Return bubblewrap's options for a read-only tree with `paths`, `files` in /job, and a scratch /tmp."""
    options = ["--proc", "/proc", "--dev", "/dev", "--dir", "/job"]
    # Both read as zeros, but mapping /dev/zero gives shared memory that counts against no limit.
    options += ["--dev-bind", "/dev/full", "/dev/zero"]
    options += ["--perms", "1777", "--size", str(MAX_SCRATCH), "--tmpfs", "/tmp", "--chdir", "/tmp"]
    options += _bindings(paths)
    for name, descriptor in files.items():
        options += ["--perms", "0444", "--file", str(descriptor), f"/job/{name}"]
    return [*options, "--remount-ro", "/dev", "--remount-ro", "/"]


def _bindings(extra: Iterable[Path]) -> list[str]:
    """Return the options that bind the system, the interpreter and the `extra` paths, read-only."""
    links = [path for path in _system() if path.is_symlink() and path.parent == Path("/")]
    private = _private()
    shown = {*_system(), *_interpreter(), *extra} - {*links, *private}
    hidden = {path for path in private if path.is_dir() and not shown.isdisjoint(path.parents)}

    options = [option for link in links for option in ("--symlink", str(link.readlink()), str(link))]
    for path in sorted(shown | hidden):  # parents come first, so the more exact rule wins
        if path in hidden:
            options += ["--tmpfs", str(path)]
        elif not _shown_already(path, shown, hidden):
            options += ["--dir", str(path.parent), "--ro-bind", str(path), str(path)]
    return options + [option for path in sorted(hidden) for option in ("--remount-ro", str(path))]


def tool_paths(executable: Path) -> tuple[Path, ...]:
    """Return an executable and its installation's library folders, unless those hold the user's own files."""
    prefix = executable.parent.parent
    own = [Path.cwd(), _home(), _home() / ".local"]
    if any(folder.resolve().is_relative_to(prefix) for folder in own):
        return (executable,)
    folders = (prefix / name for name in ("conf", "include", "lib", "lib64", "libexec"))
    return (executable, *(folder for folder in folders if folder.is_dir() and not folder.is_symlink()))


@cache
def packages() -> tuple[Path, ...]:
    """Find the installed packages that programs may import."""
    found = []
    for name in _PACKAGES:
        if (spec := find_spec(name)) and spec.origin:
            file = Path(spec.origin)
            path = file.parent if spec.submodule_search_locations else file
            found.append(path.parent.resolve() / path.name)
            found += found[-1].parent.glob(f"{name}.libs")
    return tuple(found)


@cache
def _system() -> tuple[Path, ...]:
    return tuple(path for pattern in _SYSTEM for path in Path("/").glob(pattern) if path.exists())


@cache
def _interpreter() -> tuple[Path, ...]:
    prefix = Path(sys.base_prefix).resolve()
    standard_library = Path(os.__file__).parent.resolve()
    if (prefix / "conda-meta").is_dir():  # its modules link to the libraries beside them
        return (standard_library, *tool_paths(PYTHON))
    return (PYTHON, standard_library, *prefix.glob("lib*/libpython*.so*"))


def _private() -> set[Path]:
    """Return the user's own folders, which must be hidden if they lie inside a folder that is mounted."""
    sites = [Path(sysconfig.get_path("purelib")), Path(os.__file__).with_name("site-packages")]
    folders = {folder.resolve() for folder in (Path.cwd(), _home(), *sites)}
    return folders - {*_system(), *_interpreter()}


def _shown_already(path: Path, shown: set[Path], hidden: set[Path]) -> bool:
    return next((parent in shown for parent in path.parents if parent in shown or parent in hidden), False)


def _home() -> Path:
    try:
        return Path.home()
    except RuntimeError:  # a container's user may have none
        return Path.cwd()


def supported() -> bool:
    return platform.system() == "Linux" and platform.machine() in _MACHINES


def system_call_filter() -> bytes:
    """Build the seccomp filter, which closes what namespaces and resource limits leave open.

    It is classic BPF. A step is: operation, steps to skip if true, and if false, operand.
    """
    machine = _MACHINES.index(platform.machine())
    allow, deny = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _ERRNO | errno.ENOSYS)
    argument = (_LOAD, 0, 0, _FIRST_ARGUMENT)
    steps = [(_LOAD, 0, 0, _ARCH), (_IF_EQUAL, 1, 0, _AUDIT_ARCH[machine]), deny]
    steps += [(_LOAD, 0, 0, _NUMBER), (_IF_ANY_BIT, 0, 1, _X32_CALL), deny]
    for numbers in _DENIED.values():
        steps += [(_IF_EQUAL, 0, 1, numbers[machine]), deny]
    steps += [(_IF_EQUAL, 0, 4, _CLONE[machine]), argument, (_IF_ANY_BIT, 0, 1, _CLONE_NEWUSER), deny, allow]
    # Shared memory with no file behind it counts against no limit, and stays when its pages are unmapped.
    steps += [(_IF_EQUAL, 0, 5, _MMAP[machine]), (_LOAD, 0, 0, _FOURTH_ARGUMENT)]
    steps += [(_IF_ANY_BIT, 0, 2, _MAP_SHARED), (_IF_ANY_BIT, 0, 1, _MAP_ANONYMOUS), deny, allow]
    # Some socket families are not confined by a network namespace.
    steps += [(_IF_EQUAL, 0, 3, _SOCKET[machine]), argument, (_IF_EQUAL, 1, 0, socket.AF_UNIX), deny, allow]
    return b"".join(struct.pack("=HBBI", *step) for step in steps)
