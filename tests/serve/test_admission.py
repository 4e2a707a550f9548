import asyncio
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import aiohttp
import openai
import pytest

from manyways.core.errors import InputError
from manyways.serve import admission, server
from manyways.serve.admission import Access
from support.program_files import write_program
from support.world import World, sums


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_another_address_needs_a_key(cli, monkeypatch, host):
    monkeypatch.delenv("MANYWAYS_API_KEY", raising=False)
    monkeypatch.setattr(server, "listen", lambda *_: pytest.fail("it went on to listen"))
    assert "MANYWAYS_API_KEY" in cli("serve", write_program(), "--host", host, code=2).err
    assert "sesame" not in repr(Access(host, "sesame"))


@pytest.mark.parametrize("key", ["", "two words", "clé"])
def test_a_key_that_no_client_could_send_is_refused(key):
    with pytest.raises(InputError, match="ASCII"):
        Access(key=key)


@pytest.mark.parametrize("flags", ["--api-key sesame", ""])
def test_a_key_guards_all_but_health(serve, monkeypatch, flags):
    monkeypatch.setenv("MANYWAYS_API_KEY", "other" if flags else "sesame")
    endpoint = serve(flags)
    for call in (endpoint.ask, endpoint.client.models.list):
        with pytest.raises(openai.AuthenticationError, check=lambda error: error.code == "invalid_api_key"):
            call()
    for sent in (b"", b"Bearer", b"Bearer sesam", b"Basic sesame", b"Bearer s\xe9same"):
        assert endpoint.http.get("models", headers={"authorization": sent}).status_code == 401
    assert not endpoint.model.requests
    assert endpoint.http.get(endpoint.url.replace("/v1", "/health")).json()["status"] == "ok"
    endpoint.client.api_key = "sesame"
    assert endpoint.ask(extra_headers={"host": "proxy.example"}).choices[0].message.content == "5"


def test_with_no_key_a_web_page_cannot_ask(serve):
    endpoint = serve()
    for host in ("page.example", "localhost.page.example:80", "127.0.0.1.page.example"):
        with pytest.raises(
            openai.PermissionDeniedError, check=lambda error: error.code == "host_not_allowed"
        ):
            endpoint.ask(extra_headers={"host": host})
    asking = {"origin": "https://page.example", "access-control-request-method": "POST"}
    assert (
        "access-control-allow-origin" not in endpoint.http.options("chat/completions", headers=asking).headers
    )
    assert not endpoint.model.requests
    for host in ("localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:8000", "[::1]"):
        assert endpoint.http.get("models", headers={"host": host}).status_code == 200


def wait_for_open_requests(endpoint, count):
    deadline = time.monotonic() + 30
    while endpoint.http.get(endpoint.url.replace("/v1", "/health")).json()["open_requests"] != count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def start_request(endpoint, body, length):
    connection = socket.create_connection(("127.0.0.1", urlsplit(endpoint.url).port), timeout=30)
    head = "POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    connection.sendall(f"{head}Content-Length: {length}\r\n\r\n{body}".encode())
    return connection


def test_by_default_200_clients_each_get_their_own_answer(serve):
    endpoint, rows = serve(script=World(usual=1.0, delay=0.3), votes=1), sums(200)

    async def ask(session, row):
        body = {"messages": [{"role": "user", "content": row["question"]}]}
        async with session.post(
            f"{endpoint.url}/chat/completions", json=body, raise_for_status=True
        ) as reply:
            return (await reply.json())["choices"][0]["message"]["content"]

    async def crowd():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            return await asyncio.gather(*(ask(session, row) for row in rows))

    assert asyncio.run(crowd()) == [row["answer"] for row in rows]
    assert 8 < endpoint.model.peak <= 64


def test_a_full_queue_is_a_429_until_a_place_is_free(serve):
    endpoint = serve("--max-queue 1")
    with start_request(endpoint, "{", 100):
        wait_for_open_requests(endpoint, 1)
        with pytest.raises(openai.RateLimitError, check=lambda error: error.code == "queue_full") as refusal:
            endpoint.ask()
    assert refusal.value.response.headers["retry-after"] == "1"
    wait_for_open_requests(endpoint, 0)
    assert endpoint.ask().choices[0].message.content == "5"


def test_a_stalled_upload_loses_its_place(serve, monkeypatch):
    monkeypatch.setattr(admission, "_UPLOAD_SECONDS", 0.05)
    with start_request(serve(), "{", 100) as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_no_call_is_made_for_a_client_that_has_left(serve):
    endpoint = serve("--concurrency 1", World(usual=1.0, delay=2), votes=1)
    body = '{"messages": [{"role": "user", "content": "What is 9 plus 9?"}]}'
    with ThreadPoolExecutor() as pool:
        first = pool.submit(endpoint.ask)
        wait_for_open_requests(endpoint, 1)
        with start_request(endpoint, body, len(body)):
            wait_for_open_requests(endpoint, 2)
        first.result()
    endpoint.model.script = World(usual=1.0)
    endpoint.ask()
    assert len(endpoint.model.requests) == 2
    assert "9 plus 9" not in str(endpoint.model.requests)
