import json
import os
import re
import shutil
import subprocess
import threading
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support.server import Scripted
from support.world import World, kind_of, sums

HOSTILE = (
    """"'></pre></title></svg>--><script>document.body.id='ran'</script><img src=/planted """
    """onerror="document.body.id='ran'"><link rel=stylesheet href=/planted>{{ 7 * 191 }}"""
)


@pytest.fixture
def hostile_pages(cli, served):
    """Every text that a user or a model supplies is hostile."""
    world = World(usual=0.0)

    def script(body):
        if kind_of(body) in ("implement", "refine"):
            return Scripted(json.dumps({HOSTILE: HOSTILE + kind_of(body)}))
        return Scripted(f"{HOSTILE}\x00\n{world(body).text}") if kind_of(body) == "answer" else world(body)

    served(script)
    rows = [
        {**row, "id": f"{HOSTILE}{n}", "question": HOSTILE + row["question"]} for n, row in enumerate(sums(4))
    ]
    Path("q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("formats.txt").write_text(f"{HOSTILE}: {HOSTILE}\n")
    given = ("--no-track", "--model", "mock", "--task", HOSTILE)
    cli("compile q.jsonl --formats formats.txt --trials 2 --set max_depth=1 --set refine_depth=1", *given)
    shutil.copy("program.json", "<b x='>.json")
    cli("report", "<b x='>.json", "--out", "brief.html")
    cli("compare q.jsonl --methods", "<b x='>.json,direct", *given)
    return [
        Path(name).read_text(encoding="utf-8") for name in ("program.html", "brief.html", "comparison.html")
    ]


class Markup(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def test_hostile_text_stays_text(hostile_pages):
    for page in hostile_pages:
        markup = Markup(page)
        assert HOSTILE in markup.text
        assert not {"script", "img", "iframe"} & set(markup.tags)
        assert markup.tags.count("link") == 1
        assert not [
            name for name, _ in markup.attributes if name.startswith("on") or name in ("src", "style")
        ]
        assert all(value.startswith(("#q", "data:,")) for name, value in markup.attributes if name == "href")
        assert "<b x=" not in page
        assert "\x00" not in page
        assert "default-src 'none'" in page


@pytest.fixture
def browse(tmp_path):
    """Load a page in Chromium. Returns its document afterwards, the paths requested and the console."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on PATH")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--enable-logging=stderr",
        "--dump-dom",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")

    def load(page):
        requested = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                requested.append(self.path)
                self.send_response(200)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(page.encode())

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            command = [chromium, *flags, f"--user-data-dir={tmp_path / 'profile'}"]
            try:
                done = subprocess.run(
                    [*command, f"http://127.0.0.1:{server.server_port}/"],
                    capture_output=True,
                    encoding="utf-8",
                    timeout=120,
                    check=True,
                )
            finally:
                server.shutdown()
        return done.stdout, requested, [line for line in done.stderr.splitlines() if ":CONSOLE" in line]

    return load


def test_in_chromium_the_page_renders_runs_nothing_and_requests_nothing(browse, hostile_pages):
    page = hostile_pages[0]
    document, requested, console = browse(page)
    assert len(re.findall("<h2>", document)) == 6
    assert "<svg" in document
    # A style sheet that the policy refused, or a chart that could not be drawn, would show in the console.
    assert ("<body>" in document, requested, console) == (True, ["/"], [])

    unescaped = page.replace("</main>", f"{HOSTILE}</main>")
    document, requested, console = browse(unescaped)
    assert ("<body>" in document, requested) == (True, ["/"])
    assert any("Content Security Policy" in line for line in console)

    document, requested, _ = browse(re.sub(r"<meta http-equiv[^>]*>", "", unescaped))
    assert ('<body id="ran">' in document, "/planted" in requested) == (True, True)
