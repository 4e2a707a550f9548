"""The options of every command that calls a model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from manyways.core.errors import InputError
from manyways.core.usage import Caps

if TYPE_CHECKING:
    from manyways.programs.lm.roles import Roles

Definition = Annotated[
    str | None, typer.Option("--task", metavar="TEXT", help="What is asked, in a sentence.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting, such as refine_depth=2. Repeat it for more."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Estimate calls, tokens and cost. Call nothing.")]


def _option(name: str, metavar: str | None, help: str, panel: str = "Models", **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel, show_default=False, **more)


@dataclass(frozen=True)
class ModelFlags:
    """Which models run, and what they may spend."""

    model: Annotated[
        str | None,
        _option("--model", "MODEL", "An alias from the config, a LiteLLM model string, smollm3 or local."),
    ] = None
    teacher: Annotated[str | None, _option("--teacher", "MODEL", "Writes the formats and plans.")] = None
    judge: Annotated[str | None, _option("--judge", "MODEL", "Scores the answers.")] = None
    config: Annotated[
        Path | None, _option("--config", "FILE", "A LiteLLM model_list file. Default: $MANYWAYS_CONFIG.")
    ] = None
    concurrency: Annotated[int | None, _option("--concurrency", "N", "Calls in flight. Default: 8.")] = None
    seed: Annotated[int, _option("--seed", "N", "Of the split, the samples and the search.")] = 0
    max_calls: Annotated[int | None, _option("--max-calls", "N", "Limit on new calls.", "Spending")] = None
    max_total_tokens: Annotated[
        int | None, _option("--max-total-tokens", "N", "Limit on new tokens.", "Spending")
    ] = None
    max_cost: Annotated[float | None, _option("--max-cost", "DOLLARS", "Limit on new cost.", "Spending")] = (
        None
    )
    no_store: Annotated[bool, _option("--no-store", None, "Neither keep nor reuse replies.", "Spending")] = (
        False
    )

    @contextmanager
    def roles(self) -> Iterator["Roles"]:
        """Yield the chosen models, on an engine that lives as long as the block."""
        from manyways.models.opening import open_engine
        from manyways.programs.lm.roles import Roles

        caps = Caps(self.max_calls, self.max_total_tokens, self.max_cost)
        with open_engine(self.config, self.concurrency, caps, not self.no_store, self.seed) as engine:
            for name in filter(None, (self.model, self.teacher, self.judge)):
                engine.model(name)
            yield Roles(engine, self.model, self.teacher, self.judge)


@dataclass(frozen=True)
class PointFlags:
    """Which point of a program's front runs, and when it abstains."""

    point: Annotated[
        int | None, _option("--point", "N", "Run this point of the front; 0 is the cheapest.", "Program")
    ] = None
    max_tokens_per_question: Annotated[
        float | None,
        _option("--max-tokens-per-question", "N", "Run the best point whose mean is within this.", "Program"),
    ] = None
    min_confidence: Annotated[
        float | None, _option("--min-confidence", "0..1", "Abstain below this confidence.", "Program")
    ] = None


def pairs(written: Sequence[str] | None, flag: str = "--set") -> dict[str, str]:
    """Read a repeated KEY=VALUE option."""
    for item in written or ():
        if "=" not in item:
            raise InputError(f"{flag} takes KEY=VALUE, and {item!r} has no equals sign.")
    return {key.strip(): value for key, _, value in (item.partition("=") for item in written or ())}
