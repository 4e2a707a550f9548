"""The `manyways` command: its sub-commands, and how errors and notices reach the user."""

import gc
import logging
import signal
import sys
from typing import Annotated, Any

import typer

from manyways.cli import compile, data, demo, evaluate, report, serve, show, store, tune, ui, use
from manyways.cli.console import err
from manyways.core.errors import ManywaysError
from manyways.core.spelling import spelling_flags

_INTERRUPTED = 130
_HELP = ["-h", "--help"]

app = typer.Typer(
    help="Compile the reasoning program that gets the most right for the money, and see the evidence.",
    epilog="Start with: manyways demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which may hold a key
    context_settings={"help_option_names": _HELP},
)
app.command("demo")(demo.demo)
app.command("compile")(compile.compile_program)
app.command("show")(show.show)
app.command("export")(show.export)
app.command("ask")(use.ask)
app.command("run")(use.run)
app.command("eval")(evaluate.evaluate)
app.command("compare")(evaluate.compare)
app.command("study")(evaluate.study)
app.command("tune")(tune.tune)
app.command("data")(data.data)
app.command("report")(report.report)
app.command("ui")(ui.ui)
app.command("serve")(serve.serve)
app.add_typer(store.store, name="store")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("manyways"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


class _NoticePrinter(logging.Handler):
    """Shows each notice once."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (notice := record.getMessage()) not in self._shown:
            self._shown.add(notice)
            err.print(f"Notice: {notice}", style="yellow", soft_wrap=True)


def _without_flag_types(command: Any) -> Any:
    """Blank the type that Typer's help prints beside each switch, `<bool>`, as if it took a value."""
    for parameter in command.get_params(typer.Context(command, help_option_names=_HELP)):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for each in getattr(command, "commands", {}).values():
        _without_flag_types(each)
    return command


def invoke(arguments: list[str]) -> int:
    """Run a command line, and return its exit code."""
    logger, notices = logging.getLogger("manyways"), _NoticePrinter()
    logger.addHandler(notices)
    try:
        with spelling_flags():
            _without_flag_types(typer.main.get_command(app))(arguments, prog_name="manyways")
    except SystemExit as done:
        if done.code == _INTERRUPTED:
            err.print("Interrupted. The same command goes on from the stored replies.")
        return int(done.code or 0)
    except ManywaysError as error:
        err.print(f"Error: {error}", style="red", soft_wrap=True)
        return error.exit_code
    finally:
        logger.removeHandler(notices)
    return 0


def main() -> None:
    gc.set_threshold(20_000)  # at Python's 700, much of a command's CPU time goes on looking for cycles
    logging.getLogger("manyways").propagate = False
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that replies in flight reach the store
    code = invoke(sys.argv[1:])
    gc.freeze()  # else Python searches every imported library for cycles on its way out
    sys.exit(code)
