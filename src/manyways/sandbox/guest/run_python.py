"""Runs a Python program inside bubblewrap, and shows its result if it prints none."""

import io
import json
import random
import site
import sys
from pathlib import Path
from typing import Any


class _Output(io.TextIOWrapper):
    used = False

    def write(self, text: str) -> int:
        self.used = self.used or bool(text.strip())
        return super().write(text)


def _plain(value: Any) -> Any:
    """Return the contents of an array, a Series or a DataFrame, without its index and dtype."""
    if not type(value).__module__.startswith(("numpy", "pandas")) or not getattr(value, "ndim", 0):
        return value
    items = (value.to_numpy() if hasattr(value, "to_numpy") else value).ravel().tolist()
    return items[0] if len(items) == 1 else items


def main() -> None:
    request = json.loads(Path(sys.argv.pop()).read_text())
    sys.path += request["path"]
    site.setquit()
    random.seed(0)
    if "numpy" in request["source"] or "pandas" in request["source"]:
        import numpy

        numpy.random.seed(0)
        if int(numpy.__version__.partition(".")[0]) >= 2:
            numpy.set_printoptions(legacy="1.25")  # `[5]` rather than `[np.int64(5)]`
    sys.stdout = output = _Output(sys.stdout.buffer, encoding="utf-8", errors="replace")

    def show(*values: Any, **options: Any) -> None:
        print(*map(_plain, values), **options)

    scope: dict[str, Any] = {"__name__": "__main__", "print": show}
    try:
        exec(compile(request["source"], "main.py", "exec"), scope)
    except SystemExit as stop:
        if stop.code:
            raise
    for expression in request["results"]:
        if output.used or (expression.isidentifier() and expression not in scope):
            continue
        if (value := eval(expression, scope)) is not None and not output.used:
            show(value)


if __name__ == "__main__":
    main()
