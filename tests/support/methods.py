"""A scripted model that can also play each baseline's own steps. It proves plumbing, never accuracy."""

import json
import re
from collections import defaultdict
from itertools import cycle

from manyways.core.task import Task
from manyways.sandbox import runner
from manyways.signatures.answer import answer_format
from manyways.signatures.baselines.clsp import Restate
from manyways.signatures.baselines.self_discover import AdaptModules, SelectModules
from manyways.signatures.baselines.tree_of_thought import PickCandidate, ProposePlan
from support.server import Scripted
from support.steps import is_from, user_of
from support.steps import system_of as system_of
from support.world import World

OVERFLOW = Scripted("maximum context length exceeded", status=400)

PRINTS = {
    "python": "```python\nprint({})\n```",
    "r": "```r\ncat({})\n```",
    "cpp": "```cpp\n#include <iostream>\nint main() {{ std::cout << {}; }}\n```",
    "java": "```java\nSystem.out.println({});\n```",
    "javascript": "```js\nconsole.log({})\n```",
    "sql": "```sql\nSELECT {};\n```",
}


def install_only(monkeypatch, *languages):
    monkeypatch.setattr(
        runner, "why_unavailable", lambda language: None if language in languages else "Absent."
    )


def asking(server, step):
    return [body for body in server.requests if is_from(body, step)]


def by_instruction(replies):
    """Reply by the first signature, or words, that fit. A list's replies take turns for each prompt."""
    turns = defaultdict(dict)

    def script(body):
        words = next(words for words in replies if is_from(body, words))
        reply = replies[words]
        return (
            next(turns[words].setdefault(user_of(body), cycle(reply))) if isinstance(reply, list) else reply
        )

    return script


def always_right(body):
    """Code is left to add the numbers up, so a right answer shows that it ran."""
    fixed = {
        SelectModules: "9, 38",
        AdaptModules: json.dumps({"modules": [{"name": "Add", "description": "Add up."}]}),
        ProposePlan: "Add them.",
        PickCandidate: "Best: 2",
        Restate: "Two numbers are to be added.",
    }
    if reply := next((reply for step, reply in fixed.items() if is_from(body, step)), None):
        return reply
    endings = {answer_format(Task("", "number"), language): code for language, code in PRINTS.items()}
    if code := next((code for words, code in endings.items() if is_from(body, words)), None):
        return code.format(" + ".join(re.search(r"(\d+) plus (\d+)", user_of(body)).groups()))
    return World(usual=1.0)(body)
