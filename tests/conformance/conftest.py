import os
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from manyways.models.engine import Engine

_PROVIDERS = (
    "OPENAI_",
    "AZURE_",
    "ANTHROPIC_",
    "GEMINI_",
    "GOOGLE_",
    "AWS_",
    "OPENROUTER_",
    "HOSTED_VLLM_",
    "OLLAMA_",
)


@pytest.fixture
def reachable(monkeypatch):
    """Hide the user's keys, addresses and proxies, and let sockets reach only the addresses in this set."""
    for name in list(os.environ):
        if name.startswith(_PROVIDERS) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    allowed, strays = set(), []
    connect, look_up = socket.socket.connect, socket.getaddrinfo

    def stop(address):
        strays.append(address)
        raise OSError(f"{address} is not a stand-in")

    def guarded_connect(self, address):
        return connect(self, address) if address in allowed else stop(address)

    def guarded_look_up(host, *more, **options):
        return look_up(host, *more, **options) if host in ("127.0.0.1", b"127.0.0.1") else stop(host)

    monkeypatch.setattr(socket.socket, "connect", guarded_connect)
    monkeypatch.setattr(socket, "getaddrinfo", guarded_look_up)
    yield allowed
    assert not strays, "a request was meant for an address that the config does not name"


@pytest.fixture
def stand_in(reachable, monkeypatch, tmp_path):
    """Start a provider's stand-in, as the model `mock` of the config that commands and engines read."""
    with ExitStack() as stack:

        def start(provider, thinking=False, /, **litellm_params):
            server = stack.enter_context(provider(thinking=thinking))
            reachable.add(("127.0.0.1", urlsplit(server.url).port))
            monkeypatch.setenv("OLLAMA_API_BASE", server.root)  # LiteLLM may ask there about a model
            monkeypatch.setenv("MANYWAYS_CONFIG", str(server.config(tmp_path, **litellm_params)))
            return server

        yield start


@pytest.fixture
def engine(stand_in):
    """Open an engine on the stand-ins that have been started."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Engine(config=os.environ["MANYWAYS_CONFIG"], **options))
