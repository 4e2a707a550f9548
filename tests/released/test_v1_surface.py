"""Every name, argument, flag, setting, JSON key and route of version 1 is still there."""

import inspect
import json
import subprocess
import sys
from functools import reduce
from pathlib import Path

import httpx
import pytest
import typer

import manyways
from manyways.cli.app import app

V1 = Path(__file__).with_name("v1")
SURFACE = json.loads((V1 / "surface.json").read_text())
_NAMED_BY_DATA = {"votes", "policy", "settings"}


def parameters(function):
    """List a function's parameters: `name`, or `name=` if optional, after `*` if given by keyword alone."""
    return [
        f"{'*' * (each.kind is each.KEYWORD_ONLY)}{each.name}{'=' * (each.default is not each.empty)}"
        for each in inspect.signature(function).parameters.values()
        if each.kind is not each.VAR_KEYWORD
    ]


def flags(command):
    """List a command's arguments as `ARGUMENT`, its switches as `--name` and its options as `--name=`."""
    found = []
    for each in command.params:
        if each.param_type_name == "argument":
            found.append("ARGUMENT")
        else:
            found += [name + "=" * (not each.is_flag) for name in (*each.opts, *each.secondary_opts)]
    return found


def key_paths(value, prefix=""):
    """Return the dotted path of each key in a JSON value."""
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, prefix)}
    if not isinstance(value, dict):
        return set()
    inner = (key_paths(item, f"{prefix}{key}.") for key, item in value.items() if key not in _NAMED_BY_DATA)
    return {prefix + key for key in value}.union(*inner)


@pytest.mark.parametrize("name", SURFACE["python"])
def test_a_public_function_takes_the_same_arguments(name):
    def positional(names):
        return [each.rstrip("=") for each in names if not each.startswith("*")]

    old, new = SURFACE["python"][name], parameters(reduce(getattr, name.split("."), manyways))
    assert positional(new)[: len(positional(old))] == positional(old)
    assert {each.strip("*=") for each in old} <= {each.strip("*=") for each in new}
    required = {each.strip("*") for each in new if not each.endswith("=")}
    assert required <= {each.strip("*") for each in old if not each.endswith("=")}


def test_the_public_names_and_exit_codes_remain():
    assert set(SURFACE["names"]) <= set(manyways.__all__)
    for name, code in SURFACE["errors"].items():
        assert issubclass(getattr(manyways, name), manyways.ManywaysError)
        assert getattr(manyways, name).exit_code == code


@pytest.mark.parametrize("name", SURFACE["commands"])
def test_a_command_takes_the_same_flags(name):
    command = reduce(lambda group, word: group.commands[word], name.split()[1:], typer.main.get_command(app))
    assert set(SURFACE["commands"][name]) <= set(flags(command))


@pytest.mark.parametrize("settings", SURFACE["settings"], ids=lambda settings: settings.split()[-1])
def test_the_settings_are_accepted(cli, served, settings):
    server = served(input_cost_per_token=1e-6, output_cost_per_token=2e-6)
    pairs = [f"--set={pair}" for pair in settings.split()]
    result = cli("compile --model mock --dry-run --json", V1 / "study" / "sums.jsonl", *pairs).json
    assert result["forecast"]
    assert not server.requests


@pytest.mark.parametrize("line", SURFACE["json"])
def test_json_output_keeps_its_keys(cli, served, hosted, tracked, line):
    served()
    Path("v1").symlink_to(V1)
    Path("program.json").write_bytes((V1 / "study/results/sums-jsonl.program.json").read_bytes())
    # Self-Consistency is a rival only of a program that costs three samples.
    keys = {key for key in SURFACE["json"][line].split(",") if "gains.self-consistency" not in key}
    assert keys <= key_paths(cli(f"{line} --json").json)


def served_keys(program):
    """Start `manyways serve`, and return the keys of each route's reply."""
    chat = {"model": "program", "messages": [{"role": "user", "content": "What is 2 plus 3?"}]}
    command = [sys.executable, "-m", "manyways", "serve", program, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            words = (word for line in server.stdout for word in line.split())
            address = httpx.URL(next(word for word in words if word.startswith("http://127.0.0.1")))
            with httpx.Client(
                base_url=f"http://127.0.0.1:{address.port}", trust_env=False, timeout=60
            ) as web:
                replies = {path: web.get(path) for path in ("/health", "/v1/models", "/v1/models/program")}
                replies["/v1/chat/completions"] = web.post("/v1/chat/completions", json=chat)
        finally:
            server.kill()
    return {path: key_paths(reply.raise_for_status().json()) for path, reply in replies.items()}


def test_the_routes_reply_with_the_same_keys(served, monkeypatch):
    served()
    monkeypatch.delenv("MANYWAYS_API_KEY", raising=False)
    Path("program.json").write_bytes((V1 / "study/results/sums-jsonl.program.json").read_bytes())
    found = served_keys("program.json")
    for path, keys in SURFACE["routes"].items():
        assert set(keys.split(",")) <= found[path], path
