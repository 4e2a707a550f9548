"""The calls that each unfitted method makes."""

from manyways.optimizers.forecast.workload import ANSWERING, SETTING_UP, Workload, judging
from manyways.programs.auto_evolve import EXAMPLES_SHOWN
from manyways.programs.baselines import clsp, dtv, flextaf, multipot, sampling, self_discover, tree_of_thought
from manyways.programs.baselines.methods import method_named
from manyways.programs.teaching.formats import Format
from manyways.programs.way import WayOptions


def method_workloads(name: str, options: WayOptions, seen: int, asked: int) -> list[Workload]:
    """Return the calls made in building a method on `seen` questions, and then in answering `asked`."""
    method_named(name)
    return _WORKLOADS.get(name, _one_call)(options, seen, asked)


def writing_formats(options: WayOptions, generated: int) -> list[Workload]:
    """Count one call for the formats, unless they are the user's, and one to rewrite each."""
    fixed = len(options.fixed_formats)
    generating = int(generated > 0 and not fixed)
    most = generating + options.rewrite * (fixed or generated)
    least = generating + options.rewrite * sum(
        not Format.from_line(f).language for f in options.fixed_formats
    )
    longest = max((len(line.encode()) for line in options.fixed_formats), default=0)
    return [Workload(SETTING_UP, least, most, "teacher", own_bytes=1200 + longest)]


def writing_plans(options: WayOptions) -> list[Workload]:
    """Count GENERATE, IMPLEMENT and each REFINE of every chain."""
    refinements = 0 if options.one_step else options.max_depth
    # Identical requests are sent once, and a weak teacher may repeat itself.
    least, most = 2 * options.chains, (2 + refinements) * options.chains
    return [Workload(SETTING_UP, least, most, "teacher", own_bytes=1000, questions=EXAMPLES_SHOWN, carried=2)]


def _answers(options: WayOptions, calls: int, *, carried: int = 0) -> Workload:
    return Workload(ANSWERING, calls, calls, carried=carried, max_tokens=options.max_tokens)


def _one_call(options: WayOptions, _: int, asked: int) -> list[Workload]:
    return [_answers(options, asked)]


def _format_adapter(options: WayOptions, seen: int, asked: int) -> list[Workload]:
    count = len(options.fixed_formats) or max(options.formats, 1)
    least = len(options.fixed_formats) or min(count, 5)  # the library has at least five for any task
    answers = Workload(
        ANSWERING, least * seen, count * (seen + asked), own_bytes=1200, max_tokens=options.max_tokens
    )
    return [*writing_formats(options, count), answers, judging(seen, count * seen)]


def _auto_evolve(options: WayOptions, _: int, asked: int) -> list[Workload]:
    return [*writing_plans(options.model_copy(update={"chains": 1})), _answers(options, asked, carried=1)]


def _self_consistency(options: WayOptions, _: int, asked: int) -> list[Workload]:
    return [_answers(options, asked * (options.samples or sampling.SELF_CONSISTENCY_SAMPLES))]


def _adaptive_consistency(options: WayOptions, _: int, asked: int) -> list[Workload]:
    most = options.samples or sampling.ADAPTIVE_SAMPLES
    return [Workload(ANSWERING, asked * min(4, most), asked * most, max_tokens=options.max_tokens)]


def _self_discover(options: WayOptions, _: int, asked: int) -> list[Workload]:
    return [
        Workload(
            SETTING_UP, 1, 1, "teacher", own_bytes=300 + len(self_discover.LISTING), questions=EXAMPLES_SHOWN
        ),
        Workload(SETTING_UP, 2, 2, "teacher", own_bytes=1500, questions=EXAMPLES_SHOWN, carried=1),
        _answers(options, asked, carried=1),
    ]


def _tree_of_thought(options: WayOptions, _: int, asked: int) -> list[Workload]:
    candidates, votes = tree_of_thought.CANDIDATES, 2 * tree_of_thought.BALLOTS * asked
    return [
        Workload("plans", candidates * asked, candidates * asked),
        _answers(options, candidates * asked, carried=1),
        Workload("votes", 0, votes, own_bytes=400, carried=candidates),
    ]


def _clsp(options: WayOptions, _: int, asked: int) -> list[Workload]:
    each = len(clsp.LANGUAGES) * asked
    return [Workload("restatements", each, each), _answers(options, each, carried=1)]


def _multipot(options: WayOptions, _: int, asked: int) -> list[Workload]:
    return [_answers(options, len(multipot.installed_languages()) * asked)]


def _flextaf(options: WayOptions, _: int, asked: int) -> list[Workload]:
    return [
        Workload(ANSWERING, asked, asked, own_bytes=400, questions=form.size, max_tokens=options.max_tokens)
        for form in flextaf.runnable_forms()
    ]


def _dtv(options: WayOptions, _: int, asked: int) -> list[Workload]:
    return [
        _answers(options, (options.samples or dtv.SOLUTIONS) * asked),
        Workload("formalisations", 0, dtv.FORMALISATIONS * asked, own_bytes=700),
    ]


_WORKLOADS = {
    "format-adapter": _format_adapter,
    "auto-evolve": _auto_evolve,
    "self-consistency": _self_consistency,
    "adaptive-consistency": _adaptive_consistency,
    "self-discover": _self_discover,
    "tree-of-thought": _tree_of_thought,
    "clsp": _clsp,
    "multipot": _multipot,
    "flextaf": _flextaf,
    "dtv": _dtv,
}
