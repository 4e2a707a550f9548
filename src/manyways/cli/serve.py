"""The `serve` command."""

import logging
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from typing import Annotated

import typer

from manyways.cli.console import err, out
from manyways.cli.groups import with_groups
from manyways.cli.model_options import ModelFlags, PointFlags
from manyways.cli.use import ProgramFile, read_program
from manyways.core.errors import InputError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ServedModelFlags(ModelFlags):
    """The model options, with the defaults of a server: many callers, and nothing kept unless asked."""

    concurrency: Annotated[
        int | None, typer.Option(metavar="N", help="Calls in flight.", rich_help_panel="Models")
    ] = 64
    no_store: bool = field(init=False)  # a server keeps no replies by default
    store: Annotated[
        bool, typer.Option("--store/--no-store", help="Keep replies, and answer repeats from them.")
    ] = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "no_store", not self.store)


@with_groups
def serve(
    program: ProgramFile,
    point: PointFlags,
    models: ServedModelFlags,
    module: Annotated[
        str | None,
        typer.Option(metavar="PACKAGE.MODULE:CLASS", help="Your DSPy module, which PROGRAM was saved from."),
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but a loopback address needs an API key.")
    ] = "127.0.0.1",
    api_key: Annotated[
        str | None, typer.Option(metavar="KEY", envvar="MANYWAYS_API_KEY", help="Clients must send this.")
    ] = None,
    max_queue: Annotated[
        int,
        typer.Option(metavar="N", min=1, help="The most requests that may be open at once. More get a 429."),
    ] = 512,
    max_request_bytes: Annotated[
        int, typer.Option(metavar="N", min=1, help="A larger body gets a 413.")
    ] = 1_000_000,
) -> None:
    """Serve a program as an OpenAI-compatible endpoint.

    Example: manyways serve program.json --port 8000
    """
    from manyways.serve.admission import Access, RequestLimits

    access = Access(host, api_key)

    from manyways.api.loading import open_program
    from manyways.api.modules.serving import ModuleRunner, open_module
    from manyways.api.summary import spending
    from manyways.models.config.redaction import is_loopback
    from manyways.programs.program import Program
    from manyways.serve import server
    from manyways.serve.app import create_app
    from manyways.serve.errors import without_quotations

    if module and point != PointFlags():
        raise InputError(
            "A module runs as it was compiled. Drop --point, --max-tokens-per-question and --min-confidence."
        )
    with (
        server.listen(host, port) as listener,
        nullcontext() if models.store else without_quotations(),
        models.roles() as roles,
    ):
        roles.engine.stop_early = False  # else one client's bad questions would end the service for all
        opened: Program | ModuleRunner
        if module:
            opened = open_module(program, module, roles)
        else:
            opened = open_program(read_program(program, point), roles)
        for each in [opened] if isinstance(opened, Program) else opened.programs:
            server.warm_up(each)
        limits = RequestLimits(queue=max_queue, request_bytes=max_request_bytes)
        endpoint = server.new_server(create_app(opened, program.stem, access, limits))
        if not is_loopback(host):
            logger.warning("The key and the questions travel unencrypted. Put a TLS proxy in front.")
        # SIGTERM raises this too, once open requests are done. The engine then cancels its other calls.
        with suppress(KeyboardInterrupt), roles.engine:
            out.print(
                f"Serving {program.stem} at {server.base_url(listener)} (Ctrl-C stops it)", soft_wrap=True
            )
            endpoint.run([listener])
    err.print(spending(roles.engine.spent))
