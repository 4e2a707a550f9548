"""`manyways store`: see what the reply store holds, prune it, and move its replies."""

import math
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.filesize import decimal

from manyways.cli.console import Json, out, print_json
from manyways.core.errors import InputError
from manyways.core.files import check_outputs

if TYPE_CHECKING:
    from manyways.models.store import ReplyStore

store = typer.Typer(name="store")

_DAY = 24 * 60 * 60
_OneModel = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only this model, as `manyways store` names it.")
]


@store.callback(invoke_without_command=True)
def show(context: typer.Context, as_json: Json = False) -> None:
    """Show the stored replies by model, or prune, export or import them.

    manyways store
    """
    if context.invoked_subcommand is not None:
        return
    from manyways.core.display import money
    from manyways.core.text_table import TextTable

    with _opened() as replies:
        totals = replies.totals()
    size = replies.file_bytes()
    if as_json:
        print_json({"path": str(replies.path), "bytes": size, "models": list(map(asdict, totals))})
        return
    if not totals:
        out.print(f"No replies are stored in {replies.path}.", soft_wrap=True)
        return
    rows = tuple(
        (each.model, each.replies, each.tokens, money(each.cost), decimal(each.bytes)) for each in totals
    )
    out.print(TextTable("", ("Model", "Replies", "Tokens", "Paid", "Text"), rows))
    out.print(f"{decimal(size)} in {replies.path}", soft_wrap=True)


@store.command()
def prune(
    context: typer.Context,
    model: _OneModel = None,
    older_than: Annotated[
        float | None, typer.Option(metavar="DAYS", help="Only replies older than this.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every reply.")] = False,
    as_json: Json = False,
) -> None:
    """Delete stored replies. A run that needs them will pay for them again.

    manyways store prune --older-than 30
    """
    if everything == (model is not None or older_than is not None):
        raise InputError("Say what to delete: --model NAME, --older-than DAYS or both, or else --all alone.")
    if older_than is not None and not 0 <= older_than < math.inf:
        raise InputError(f"--older-than must be 0 or more days, not {older_than}.")
    with _opened(model) as replies:
        before = None if older_than is None else time.time() - older_than * _DAY
        removed = replies.prune(model=model, before=before)
    if _wants_json(context, as_json):
        print_json({"removed": removed, "bytes": replies.file_bytes()})
    else:
        out.print(f"Deleted {_replies(removed)}. The store now takes {decimal(replies.file_bytes())}.")


@store.command()
def export(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write, such as replies.jsonl.gz.")],
    model: _OneModel = None,
    as_json: Json = False,
) -> None:
    """Write the stored replies to a compressed file, with no prompt, address or key.

    manyways store export replies.jsonl.gz
    """
    from manyways.models.archive import read_archive, write_archive

    check_outputs(file, inputs=[])
    if file.exists() and file.stat().st_size:
        try:
            next(read_archive(file), None)
        except InputError:
            raise InputError(f"{file} exists, and is not a file of replies. Choose another name.") from None
    with _opened(model) as replies:
        count = write_archive(file, replies.items(model))
    size = file.stat().st_size
    if _wants_json(context, as_json):
        print_json({"path": str(file), "replies": count, "bytes": size})
    else:
        out.print(f"Wrote {_replies(count)} to {file} ({decimal(size)}).", soft_wrap=True)


@store.command("import")
def import_(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `manyways store export`.")],
    as_json: Json = False,
) -> None:
    """Add a file's replies to the store. Those that it already holds stay as they are.

    manyways store import replies.jsonl.gz
    """
    from manyways.models.archive import read_archive

    with _opened() as replies:
        added, known = replies.merge(read_archive(file))
    if _wants_json(context, as_json):
        print_json({"added": added, "already_stored": known})
    else:
        out.print(f"Added {_replies(added)}. The store already had {known:,}.")


@contextmanager
def _opened(model: str | None = None) -> Iterator["ReplyStore"]:
    from manyways.models.store import ReplyStore

    with closing(ReplyStore()) as replies:
        if model is not None and model not in (known := [each.model for each in replies.totals()]):
            raise InputError(f"No replies of {model!r} are stored. Models: {', '.join(known) or 'none'}.")
        yield replies


def _wants_json(context: typer.Context, as_json: bool) -> bool:
    """Tell whether --json was given, before or after the subcommand."""
    return as_json or bool(context.parent and context.parent.params["as_json"])


def _replies(count: int) -> str:
    return f"{count:,} {'reply' if count == 1 else 'replies'}"
