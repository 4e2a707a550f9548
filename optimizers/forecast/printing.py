"""A forecast in words and as a table."""

from rich.console import Console

from manyways.core.display import money, table
from manyways.optimizers.forecast.estimate import Forecast, Span


def print_forecast(console: Console, forecast: Forecast) -> None:
    """Print the expected figures beside their bounds, and then what they rest on."""

    def counts(span: Span) -> list[str]:
        return [f"{span.expected:,.0f}", f"{span.bound:,.0f}"]

    cost, seconds = forecast.cost, forecast.seconds
    rows = [
        ["Calls", *counts(forecast.calls)],
        *([f"  {stage}", *counts(span)] for stage, span in forecast.stages.items()),
        ["Tokens", *counts(forecast.tokens)],
        ["Cost", *map(money, (cost.expected, cost.bound) if cost else (None, None))],
        ["Time", _duration(seconds.expected), _duration(seconds.bound)],
    ]
    console.print(table("Forecast", ("", "Expected", "At most"), rows))
    lines = ["No model was called.", *(f"{assumption}." for assumption in forecast.assumptions)]
    if round(forecast.stored_calls):
        lines.append(f"About {forecast.stored_calls:,.0f} more replies are stored, and cost nothing.")
    for line in filter(None, [*lines, _flex_advice(forecast)]):
        console.print(line, soft_wrap=True)


def forecast_line(forecast: Forecast) -> str:
    """Give the forecast that follows a pilot, in one line."""
    cost = f", {money(forecast.cost.expected)}" if forecast.cost else ""
    figures = f"{forecast.calls.expected:,.0f} calls, {forecast.tokens.expected:,.0f} tokens{cost}"
    return f"Expected new spending, from the first replies: {figures}. {_flex_advice(forecast)}".rstrip()


def _flex_advice(forecast: Forecast) -> str:
    if not forecast.flex_saving:
        return ""
    return f"If you can wait, `service_tier: flex` in the config would save {money(forecast.flex_saving)}."


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
