import pytest

from manyways.sandbox.bubblewrap import confinement, process
from manyways.sandbox.bubblewrap.process import SandboxJob


@pytest.fixture
def prefix(tmp_path):
    """A folder with a tool installed in it."""
    for name in ("bin/tool", "lib/code.so", "lib/project/secret.txt", "notes.txt"):
        file = tmp_path.resolve() / "prefix" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("x")
    return tmp_path.resolve() / "prefix"


def visible(prefix):
    job = SandboxJob(
        ("/usr/bin/find", str(prefix), "-type", "f"), {}, confinement.tool_paths(prefix / "bin/tool")
    )
    return {line.removeprefix(f"{prefix}/") for line in process.run(job, 10).value.splitlines()}


@pytest.mark.usefixtures("bubblewrap")
class TestToolOutsideTheSystem:
    def test_brings_its_libraries_and_nothing_else(self, prefix):
        assert visible(prefix) == {"bin/tool", "lib/code.so", "lib/project/secret.txt"}

    def test_comes_alone_when_its_prefix_is_the_project(self, prefix, monkeypatch):
        monkeypatch.chdir(prefix)
        assert visible(prefix) == {"bin/tool"}

    def test_comes_alone_when_its_prefix_is_the_home(self, prefix, monkeypatch):
        monkeypatch.setenv("HOME", str(prefix))
        assert visible(prefix) == {"bin/tool"}

    def test_a_project_inside_a_bound_folder_is_covered(self, prefix, monkeypatch):
        monkeypatch.chdir(prefix / "lib/project")
        job = SandboxJob(("/usr/bin/find", str(prefix), "-type", "f"), {}, (prefix / "lib",))
        assert process.run(job, 10).value == str(prefix / "lib/code.so")
