import logging
import traceback

import dspy
import pytest

from manyways.core.errors import CallFailed, InputError, ModelError
from manyways.core.files import home
from support.calls import ask, write_config
from support.server import Scripted

KEY, HEADER = "sk-planted-key", "planted-header"


def in_full(error):
    return "".join(traceback.format_exception(error))


@pytest.mark.parametrize("status", [401, 500])
@pytest.mark.parametrize("way", ["config", "environment", "address", "litellm", "dspy"])
def test_a_server_that_echoes_secrets_leaks_none(serve, start, monkeypatch, caplog, capfd, way, status):
    caplog.set_level(logging.INFO)
    server, headers = serve(), {"X-Gateway": f"Token {HEADER}"}
    params = {"api_key": KEY, "extra_headers": headers, "num_retries": 1}
    if way == "environment":
        monkeypatch.setenv("OPENAI_API_KEY", params.pop("api_key"))
        params["api_key"] = None
    elif way == "address":
        params |= {"api_key": None, "api_base": f"{server.url}?code={KEY}".replace("//", f"//me:{KEY}@")}
    elif way == "litellm":
        params["model"] = "deepseek/deepseek-chat"
    lm = dspy.LM("openai/x", "chat", api_base=server.url, api_key=KEY, extra_headers=headers)
    engine, model = start(write_config(server.deployment(**params))), lm if way == "dspy" else "mock"

    reply = ask(engine, "first", model)
    server.script = lambda _: Scripted(f"Got {dict(server.headers[-1])} and {KEY}, {HEADER}", status=status)
    with pytest.raises(ModelError, match=r"\[secret\]") as caught:
        ask(engine, "second", model)
    engine.close()

    assert HEADER in server.headers[0]["X-Gateway"]
    shown = [in_full(caught.value), caplog.text, *capfd.readouterr(), repr(engine.model(model)), repr(reply)]
    assert "planted" not in "".join(shown)
    assert not any(b"planted" in file.read_bytes() for file in home().iterdir())


def test_a_failed_question_does_not_carry_the_models_address(mock):
    server, engine = mock(lambda _: Scripted(f"{server.url} takes no such question", status=400))
    with pytest.raises(CallFailed, match=r"openai/scripted rejected.*takes no such question") as caught:
        ask(engine)
    assert "127.0.0.1" not in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        f"model_list:\n  - litellm_params: {{api_key: {KEY}: oops}}",
        f"model_list:\n  - litellm_params: {{api_key: {KEY}}}",
        f"model_list:\n  - {{model_name: mock, litellm_params: {{model: openai/x, api_key: [{KEY}]}}}}",
    ],
)
def test_a_broken_config_is_not_quoted(start, tmp_path, text):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError) as caught:
        start(tmp_path / "bad.yaml").model("mock")
    assert KEY not in in_full(caught.value)
