"""A file keeps its permissions and its link, and no draft of it is left for others to read."""

import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import manyways
from support.server import Scripted
from support.table_files import QUICK, compile_sums, read_csv


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def test_every_writer_keeps_the_mode_and_the_link(cli, served):
    served(lambda body: "Answer: 4")
    compile_sums(cli)
    writers = {
        **{f"a.{kind}": "run p.json q.csv --out" for kind in ("csv", "jsonl", "parquet", "xlsx")},
        "graded.csv": "eval p.json q.csv --out",
        "new.json": f"compile q.csv {QUICK} --out",
        "page.html": "report p.json --out",
        "sides.html": "compare q.csv --methods cot --model mock --no-track --out",
        "replies.gz": "store export",
        "saved.json": None,
    }
    Path("real").mkdir()
    for name, command in writers.items():
        real = Path("real", name)
        real.touch()
        real.chmod(0o640)
        Path(name).symlink_to(real)
        cli(command, name) if command else manyways.load("p.json").save(name)
        assert (Path(name).is_symlink(), mode(real), real.stat().st_size > 0) == (True, 0o640, True), name
    assert sorted(path.name for path in Path("real").iterdir()) == sorted(writers)


def test_a_draft_is_private_and_a_new_file_follows_the_umask(cli, served):
    drafts = []

    def script(body):
        drafts.extend(mode(path) for path in Path("out").glob("*"))
        return "Answer: 4"

    served(script)
    compile_sums(cli)
    umask = os.umask(0o027)
    try:
        cli("run p.json q.csv --no-store --out out/a.csv")
    finally:
        os.umask(umask)
    assert (set(drafts), mode("out/a.csv")) == ({0o600}, 0o640)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_rerun_removes_a_killed_runs_draft_and_spares_a_live_one(cli, served, name):
    stalled = threading.Event()

    def script(body):
        if body["model"] == "slow":
            stalled.set()
            return Scripted("Answer: 4", delay=600)
        return "Answer: 4"

    served(script).config(Path(), "slow", model="openai/slow")
    compile_sums(cli)
    run, temporary = f"run p.json q.csv --out out/{name}", Path("tmp").absolute()
    temporary.mkdir()
    command = [sys.executable, "-m", "manyways", *run.split(), "--model", "slow"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}) as process:
        try:
            assert stalled.wait(120)
            (draft,) = Path("out").iterdir()
            cli(run)
            assert draft.exists()
        finally:
            process.kill()
    cli(run)
    assert [path.name for path in (*Path("out").iterdir(), *temporary.glob("openpyxl*"))] == [name]


def test_a_link_to_a_file_that_is_yet_to_be_written_is_followed(cli, served):
    served(lambda body: "Answer: 4")
    compile_sums(cli)
    Path("latest.csv").symlink_to("runs/1.csv")
    cli("run p.json q.csv --out latest.csv")
    assert len(read_csv("runs/1.csv")) == 8
