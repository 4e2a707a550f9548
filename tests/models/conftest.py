from contextlib import ExitStack

import pytest

from manyways.models.dispatch import routing
from manyways.models.engine import Engine
from support.calls import asked
from support.server import ScriptedServer


@pytest.fixture(autouse=True)
def _quick_retries_and_no_ambient_provider(monkeypatch):
    monkeypatch.setattr(routing, "FIRST_WAIT", 0.0002)
    for provider in ("OPENAI", "ANTHROPIC", "OLLAMA", "HOSTED_VLLM"):
        for ending in ("API_KEY", "API_BASE", "BASE_URL"):
            monkeypatch.delenv(f"{provider}_{ending}", raising=False)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    """Start a scripted server, which by default echoes the question."""
    return lambda script=asked: stack.enter_context(ScriptedServer(script))


@pytest.fixture
def start(stack):
    """Start an engine."""
    return lambda config=None, **options: stack.enter_context(Engine(config=config, **options))


@pytest.fixture
def mock(serve, start, tmp_path):
    """Start a server, and an engine on which it is the model `mock`."""

    def both(script=asked, params=None, **options):
        server = serve(script)
        return server, start(server.config(tmp_path, **(params or {})), **options)

    return both
