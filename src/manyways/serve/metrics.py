"""The endpoint's Prometheus metrics. A label's values come from the program file, never from a request."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from manyways.models.engine import Engine
from manyways.programs.file import ProgramSpec
from manyways.programs.mix import CONFIDENCE_BOUNDS, classes_in, classes_of

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300)
_CLASS = ("output", "class")


class Metrics(Collector):
    """One app's metrics, in a registry of its own."""

    def __init__(self, spec: ProgramSpec, engine: Engine) -> None:
        self._task, self._evidence, self._engine = spec.task, spec.evidence, engine
        self.registry = CollectorRegistry()
        ours: dict[str, Any] = {"namespace": "manyways", "registry": self.registry}
        self.requests = Counter("requests", "Requests for an answer.", ("route", "code"), **ours)
        self.duration = Histogram(
            "request_duration_seconds", "Latency.", ("route",), buckets=_SECONDS, **ours
        )
        self._questions = Counter("questions", "Questions that were answered or abstained on.", **ours)
        self._abstentions = Counter("abstentions", "Questions that were abstained on.", **ours)
        self._no_call = Counter("no_call_answers", "Questions answered with no model call.", **ours)
        self._fallbacks = Counter("fallbacks", "Replies that came from a fallback model.", **ours)
        self._confidence = Histogram("confidence", "Of each question.", buckets=CONFIDENCE_BOUNDS, **ours)
        self._classes = Counter("classes", "Answers by class.", _CLASS, **ours)
        self._known = [(each.name, label) for each in spec.task.outputs for label in classes_of(each)]
        for labels in self._known:  # so that a class that never comes is a 0, and not a missing series
            self._classes.labels(*labels)
        self.registry.register(self)

    def count(self, prediction: Any) -> None:
        """Count a question that the program has decided."""
        self._questions.inc()
        self._abstentions.inc(prediction.answer is None)
        self._no_call.inc(prediction.answer is not None and not prediction.usage["calls"])
        self._fallbacks.inc(prediction.usage["fallbacks"])
        if prediction.confidence is not None:
            self._confidence.observe(prediction.confidence)
        for labels in classes_in(self._task, prediction.answer):
            self._classes.labels(*labels).inc()

    def collect(self) -> Iterator[Metric]:
        """Yield the engine's spending, which failed requests add to as well, and the compile's figures."""
        spent = self._engine.spent
        yield CounterMetricFamily("manyways_model_calls", "Calls that reached a model.", spent.calls)
        yield CounterMetricFamily("manyways_tokens", "Prompt and completion tokens.", spent.tokens)
        if spent.cost is not None:
            yield CounterMetricFamily("manyways_cost_dollars", "The cost of model calls.", spent.cost)
        if not (self._evidence and (mix := self._evidence.mix) and (n := sum(mix.confidences.values()))):
            return
        no_call = self._evidence.methods[0].no_call
        for name, count in {"abstention": mix.abstained, "no_call": no_call.n if no_call else 0}.items():
            yield GaugeMetricFamily(f"manyways_compile_{name}_ratio", "A share of test questions.", count / n)
        classes = GaugeMetricFamily("manyways_compile_class_ratio", "Test answers by class.", labels=_CLASS)
        for output, label in self._known:
            classes.add_metric((output, label), mix.classes.get(output, {}).get(label, 0) / n)
        yield classes
        counts = accumulate(mix.confidences.get(bound, 0) for bound in CONFIDENCE_BOUNDS)
        buckets = [*zip(map(str, CONFIDENCE_BOUNDS), counts, strict=True), ("+Inf", n)]
        yield HistogramMetricFamily(
            "manyways_compile_confidence", "Of each test question.", buckets, mix.confidence_sum
        )
