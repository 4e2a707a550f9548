import dspy
import mlflow
import pytest

import manyways
from support.mlflow_store import new_store
from support.world import sums


@pytest.mark.parametrize("wanted", [False, True])
def test_autolog_traces_a_programs_questions_and_a_compiles_only_on_request(served, wanted):
    served()
    mlflow.set_tracking_uri(new_store())
    mlflow.dspy.autolog(log_traces_from_compile=wanted)
    try:
        program = manyways.compile(sums(4), model="mock", method="cot", track=False, progress=False)
        program("What is 2 plus 3?")
        mlflow.flush_trace_async_logging()
        traces = mlflow.search_traces(return_type="list")
    finally:
        mlflow.dspy.autolog(disable=True)
        dspy.configure(track_usage=False)
        mlflow.set_tracking_uri(None)
    assert len(traces) > 1 if wanted else len(traces) == 1
