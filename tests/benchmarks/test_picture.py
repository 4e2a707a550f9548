from pathlib import Path

from matplotlib.figure import Figure

from benchmarks import picture
from manyways.evals.experiments.outcomes import read_outcomes


def test_each_method_stands_at_its_mean_tokens_and_its_accuracy():
    rows = ["s,1,auto,1,0,0,1", "s,2,auto,1,1,30,1", "s,1,gepa,0,1,100,0", "s,2,gepa,1,1,300,1"]
    Path("outcomes.csv").write_text("\n".join(["data,id,method,correct,calls,tokens,oracle", *rows]))
    panel = Figure().subplots()
    picture.draw(panel, "s", read_outcomes(Path("outcomes.csv"))["s"])
    points = {line.get_label(): line.get_xydata().tolist() for line in panel.lines}
    assert points == {"manyways": [[15, 1]], "GEPA": [[200, 0.5]]}
