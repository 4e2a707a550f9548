"""Draw a study's accuracy against tokens, with one panel for each data set that `auto` ran on.

    python -m benchmarks.picture docs/evidence/peers/outcomes.csv docs/images/peers.png

No model is called.
"""

import argparse
from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from manyways.evals.comparison import AUTO
from manyways.evals.evaluate import Evaluation
from manyways.evals.experiments.outcomes import read_outcomes

OURS, PEER, PLAIN = "#0b5cad", "#c2570c", "#6b7280"
STYLES = {
    "auto": ("manyways", OURS, "o"),
    "classifier": ("Its classifier alone", "black", "x"),
    "knn-few-shot": ("KNNFewShot", PEER, "s"),
    "miprov2": ("MIPROv2", PEER, "^"),
    "gepa": ("GEPA", PEER, "D"),
    "cot": ("Chain of thought", PLAIN, "v"),
    "direct": ("Plain prompt", PLAIN, "P"),
}
"""Each method's name in the legend, colour and marker."""


def draw(panel: Axes, title: str, methods: Mapping[str, Evaluation]) -> None:
    """Plot each method's accuracy, with its 95% interval, at its mean tokens."""
    for method, (label, colour, marker) in STYLES.items():
        if scores := methods.get(method):
            tokens, accuracy = scores.tokens_per_question, scores.accuracy
            panel.vlines(tokens, accuracy.low, accuracy.high, colour, alpha=0.4)
            panel.plot(tokens, accuracy.value, marker, color=colour, label=label, markersize=8)
    panel.set(title=f"{title}, {len(methods[AUTO].scored)} test rows", xlabel="Tokens per question")
    panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(axis="y", alpha=0.25)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outcomes", type=Path)
    parser.add_argument("picture", type=Path)
    given = parser.parse_args()
    sets = {name: methods for name, methods in read_outcomes(given.outcomes).items() if AUTO in methods}
    figure = Figure((2 + 3.6 * len(sets), 3.2), layout="constrained")
    panels = figure.subplots(1, len(sets), squeeze=False)[0]
    for panel, (name, methods) in zip(panels, sets.items(), strict=True):
        draw(panel, name, methods)
    panels[0].set_ylabel("Accuracy, with its 95% interval")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(given.picture, dpi=160)


if __name__ == "__main__":
    main()
