"""Each guard, probed with full Python on files and servers of the test's own."""

import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from manyways.sandbox.bubblewrap import process as bubblewrap
from manyways.sandbox.bubblewrap import toolchains
from manyways.sandbox.result import MAX_TASKS, MIB, OUT_OF_MEMORY, TIMED_OUT

pytestmark = pytest.mark.usefixtures("bubblewrap")


def confined(code, timeout=10):
    return bubblewrap.run(toolchains.job(code, "python"), timeout)


def running(marker):
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if file.read_bytes().startswith(marker.encode()):
                return True
    return False


def eventually(condition):
    deadline = time.monotonic() + 15
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def leaving_a_sleeper(marker):
    start = f"subprocess.Popen(['{marker}', '30'], executable='/bin/sleep', start_new_session=True)"
    return f"import subprocess, time\n{start}\n"


@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
def test_a_server_on_this_machine_cannot_be_reached(family):
    with socket.socket(getattr(socket, family)) as server:
        server.bind(("127.0.0.1", 0) if family == "AF_INET" else f"\0{uuid.uuid4()}")
        server.listen()
        server.setblocking(False)
        result = confined(
            f"import socket\nsocket.socket(socket.{family}).connect({server.getsockname()!r})\n1"
        )
        assert result.error.startswith(("OSError", "ConnectionRefusedError"))
        with pytest.raises(BlockingIOError):
            server.accept()


def test_no_process_inside_has_the_users_environment(monkeypatch):
    monkeypatch.setenv("SOME_KEY", "hunter2")
    shown = confined("import subprocess\nsubprocess.run('cat /proc/[0-9]*/environ', shell=True)").value
    assert "HOME=/tmp" in shown
    assert "hunter2" not in shown


def test_the_project_and_the_accounts_file_are_not_there():
    paths = [__file__, bubblewrap.__file__, "/etc/passwd"]
    assert confined(f"import os\n[os.path.exists(path) for path in {paths}]").value == str([False] * 3)


def test_only_the_scratch_folder_is_writable():
    folders = ["/", "/dev", "/dev/shm", "/job", "/usr/lib", "/tmp"]
    assert confined(f"import os\n[f for f in {folders} if os.access(f, os.W_OK)]").value == "['/tmp']"


def test_scratch_space_is_capped_and_not_kept():
    fill = "for n in range(10):\n    open(f'file{n}', 'wb').write(bytes(10_000_000))"
    assert "No space left" in confined(fill).error
    assert confined("import os\nos.path.exists('file0')").value == "False"


def test_processes_are_capped():
    code = f"""
import subprocess
started = []
try:
    for _ in range({MAX_TASKS + 10}):
        started.append(subprocess.Popen(["sleep", "5"]))
except BlockingIOError:
    print(len(started))
"""
    assert 10 < int(confined(code).value) < MAX_TASKS


def test_memory_is_capped_across_processes(monkeypatch):
    monkeypatch.setattr(bubblewrap, "MAX_MEMORY", 100 * MIB)
    hold = "held = b'x' * 40_000_000\ntime.sleep({})\n1"
    assert confined(hold.format(0.2)).value == "1"
    assert confined("import os\nos.fork()\nos.fork()\n" + hold.format(5)) == OUT_OF_MEMORY


def test_memory_that_no_process_is_charged_for_is_refused():
    assert "not implemented" in confined("import mmap\nmmap.mmap(-1, 4096)").error
    mapped = "import mmap\nzeros = open('/dev/zero', 'r+b')\nmmap.mmap(zeros.fileno(), 4096)"
    assert "No such device" in confined(mapped).error
    assert confined("import ctypes\nctypes.CDLL(None).semget(0, 1, 0o600)").value == "-1"
    assert confined("sum(open('/dev/zero', 'rb').read(9))").value == "0"


def test_memory_is_counted_after_the_first_thread_ends(monkeypatch):
    monkeypatch.setattr(bubblewrap, "MAX_MEMORY", 100 * MIB)
    code = """
import ctypes, threading, time
def hold():
    time.sleep(0.3)
    held = b"x" * 150_000_000
    time.sleep(5)
threading.Thread(target=hold).start()
ctypes.CDLL(None).pthread_exit(None)
"""
    assert confined(code) == OUT_OF_MEMORY


def test_the_program_is_not_root_and_the_filter_is_on():
    status = confined("open('/proc/self/status').read()").value
    assert "Uid:\t0\t" not in status
    assert "CapEff:\t0000000000000000" in status
    assert "NoNewPrivs:\t1" in status
    assert "not implemented" in confined("import os\nos.memfd_create('scratch')").error
    assert confined("import ctypes\nctypes.CDLL(None).unshare(0)").value == "-1"


def test_threads_and_child_processes_work():
    code = "import os, threading\nthreading.Thread(target=os.system, args=['echo 5']).start()"
    assert confined(code).value == "5"


def test_nothing_outlives_a_run_that_ends_or_times_out():
    marker = uuid.uuid4().hex
    assert confined(leaving_a_sleeper(marker) + "1").value == "1"
    assert not running(marker)
    assert confined(leaving_a_sleeper(marker) + "time.sleep(30)", timeout=0.5) == TIMED_OUT
    assert not running(marker)


def test_nothing_outlives_a_caller_that_is_killed():
    marker = uuid.uuid4().hex
    code = leaving_a_sleeper(marker) + "def f(): yield\ntime.sleep(30)"
    script = f"from manyways.sandbox.runner import run; run({code!r}, 'python', timeout=30)"
    with subprocess.Popen([sys.executable, "-c", script]) as caller:
        try:
            assert eventually(lambda: running(marker))
        finally:
            caller.kill()
    assert eventually(lambda: not running(marker))


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="the kernel keeps no scheduler figures")
def test_waiting_for_a_busy_core_is_not_counted(monkeypatch):
    monkeypatch.setattr(bubblewrap, "MAX_STRETCH", 50)
    code = """
import os, time
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
rivals = [os.fork() for _ in range(2)]
while time.process_time() < 0.3:
    pass
if all(rivals):
    print("done")
"""
    assert confined(code, timeout=0.7).value == "done"
