"""Builds docs/commands.md from the commands' own help. Run this file to rewrite the page."""

import inspect
from pathlib import Path

import typer

from manyways.cli.app import app

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
_INTRODUCTION = """# Commands

This page is built from `--help`. Results go to standard output, and progress and notices to standard error.
Exit codes: 0 done, 1 failed, 2 bad input, 3 stopped at a cap, 4 a gate or a target missed, 130 interrupted.
"""


def reference():
    sections, panels = [], {}
    for name, command in _commands("manyways", typer.main.get_command(app)):
        own, shared = [], {}
        for parameter in command.params:
            panel = getattr(parameter, "rich_help_panel", None)
            if isinstance(panel, str):
                panels.setdefault(panel, {})[_row(parameter)] = shared[panel] = None
            else:
                own.append(_row(parameter))
        links = ", ".join(f"[{panel}](#{panel.lower()}-options)" for panel in shared)
        parts = [f"## {name}", inspect.cleandoc(command.help), _table(own), links and f"Also: {links}."]
        sections.append("\n\n".join(filter(None, parts)))
    sections += [f"## {panel} options\n\n{_table(rows)}" for panel, rows in panels.items()]
    return "\n".join([_INTRODUCTION, "\n\n".join(sections), ""])


def _commands(prefix, group):
    for name, command in group.commands.items():
        yield f"{prefix} {name}", command
        if hasattr(command, "commands"):
            yield from _commands(f"{prefix} {name}", command)


def _row(parameter):
    flag = parameter.opts[0] if parameter.opts[0].startswith("-") else ""
    value = "" if getattr(parameter, "is_flag", False) else parameter.metavar or parameter.name.upper()
    shown = getattr(parameter, "show_default", False) and parameter.default not in (None, False, ())
    default = f" Default: `{parameter.default}`." if shown else ""
    return f"| `{f'{flag} {value}'.strip()}` | {parameter.help or ''}{default} |"


def _table(rows):
    return "\n".join(["| Argument | Meaning |", "|---|---|", *rows]) if rows else ""


if __name__ == "__main__":
    PAGE.write_text(reference())
