"""The calls that each unfitted method makes."""

from collections.abc import Callable
from dataclasses import replace

from manyways.core.task import Task
from manyways.optimizers.forecast.workload import ANSWERING, SETTING_UP, Workload, of_judge, of_plans, of_way
from manyways.programs.baselines import dtv, flextaf, multipot, sampling, self_discover, tree_of_thought
from manyways.programs.baselines.methods import method_named
from manyways.programs.judge import JudgeSpec
from manyways.programs.teaching.formats import ReasoningFormat
from manyways.programs.teaching.method import EXAMPLES_SHOWN
from manyways.programs.ways.prompt import Way, WayOptions, chain_of_thought, direct, samples
from manyways.signatures.baselines.clsp import LANGUAGES

_ANY_TASK = Task("", "text")


def method_workloads(
    name: str, options: WayOptions, seen: int, asked: int, task: Task = _ANY_TASK
) -> list[Workload]:
    """List the calls made in building a method on `seen` questions, and then in answering `asked`.

    Given the `task`, the prompts of a method that needs no teacher are known, so its stored replies count.
    """
    method_named(name)
    if name in _WORKLOADS:
        return _WORKLOADS[name](options, seen, asked)
    ways, certain = _fixed_ways(name, task, options)
    # Adaptive-Consistency stops at once on most questions, and runs long on a few.
    return [
        replace(of_way(options.capped(way), asked * (n < certain), asked), expected=asked / 8)
        for n, way in enumerate(ways)
    ]


def _fixed_ways(name: str, task: Task, options: WayOptions) -> tuple[list[Way], int]:
    """Return the ways of a method that only samples, and how many of them it always asks."""
    cot = chain_of_thought(task)
    if name == "self-consistency":
        count = sampling.self_consistency_samples(options)
        return samples(cot, count, options.sampling), count
    if name == "adaptive-consistency":
        return samples(cot, options.samples or sampling.ADAPTIVE_SAMPLES, options.sampling), 4
    return [direct(task) if name == "direct" else cot], 1


def writing_formats(options: WayOptions, generated: int) -> list[Workload]:
    """Count the requests for formats, unless they are the user's, and one call to rewrite each."""
    fixed = len(options.fixed_formats)
    asking = int(generated > 0 and not fixed)
    requests = asking * options.prompt_set.format_requests
    own = sum(not ReasoningFormat.from_line(line).language for line in options.fixed_formats)
    rewrites = options.rewrite * (fixed or generated)
    prompt = 1200 + max((len(line.encode()) for line in options.fixed_formats), default=0)
    return [
        *_describing(options) * asking,
        Workload(SETTING_UP, asking, requests, "teacher", expected=asking, own_bytes=2000, length=3),
        Workload(
            SETTING_UP,
            options.rewrite * own,
            rewrites * options.prompt_set.tries,
            "teacher",
            expected=rewrites,
            own_bytes=prompt,
            length=0.5,
        ),
    ]


def writing_plans(options: WayOptions) -> list[Workload]:
    """Count GENERATE, IMPLEMENT and each REFINE of every chain."""
    refinements = 0 if options.one_step else options.max_depth
    # Identical requests are sent once, and a weak teacher may repeat itself.
    least, most = 2 * options.chains, (2 + refinements) * options.chains
    shape = Workload(SETTING_UP, least, most, "teacher", own_bytes=1500, questions=EXAMPLES_SHOWN, carried=2)
    writing = replace(shape, most=most * options.prompt_set.tries, expected=most, length=2)
    return [*_describing(options) * bool(options.chains), writing]


def _describing(options: WayOptions) -> list[Workload]:
    """Count a small teacher's description of the task, which formats and plans may share."""
    prompts = options.prompt_set
    shape = Workload(SETTING_UP, 0, prompts.tries, "teacher", expected=1, own_bytes=700, length=0.2)
    return [replace(shape, questions=EXAMPLES_SHOWN)] if prompts.describe_task else []


def _answers(options: WayOptions, calls: int, *, carried: int = 0) -> Workload:
    return Workload(ANSWERING, calls, calls, carried=carried, max_tokens=options.max_tokens)


def _format_adapter(options: WayOptions, seen: int, asked: int) -> list[Workload]:
    count = len(options.fixed_formats) or max(options.formats, 1)
    least = len(options.fixed_formats) or min(count, 5)  # the library has at least five for any task
    # Equation 5 keeps a few formats.
    answers = replace(
        _answers(options, count * (seen + asked), carried=1),
        least=least * seen,
        expected=count * seen + min(count, 3) * asked,
    )
    scores = of_judge(JudgeSpec(prompts=options.prompts), seen, count * seen)
    return [*writing_formats(options, count), answers, replace(scores, expected=scores.most)]


def _auto_evolve(options: WayOptions, _: int, asked: int) -> list[Workload]:
    return [*writing_plans(options.model_copy(update={"chains": 1})), of_plans(asked, options.max_tokens)]


def _plan_and_solve(options: WayOptions, _: int, asked: int) -> list[Workload]:
    return [_answers(options, asked)]


def _self_discover(options: WayOptions, _: int, asked: int) -> list[Workload]:
    return [
        Workload(
            SETTING_UP, 1, 1, "teacher", own_bytes=300 + len(self_discover.LISTING), questions=EXAMPLES_SHOWN
        ),
        *_describing(options),
        Workload(
            SETTING_UP,
            2,
            1 + options.prompt_set.tries,
            "teacher",
            own_bytes=1500,
            questions=EXAMPLES_SHOWN,
            carried=1,
        ),
        of_plans(asked, options.max_tokens),
    ]


def _tree_of_thought(options: WayOptions, _: int, asked: int) -> list[Workload]:
    candidates, votes = tree_of_thought.CANDIDATES, 2 * tree_of_thought.BALLOTS * asked
    return [
        Workload("plans", candidates * asked, candidates * asked),
        _answers(options, candidates * asked, carried=1),
        Workload("votes", 0, votes, own_bytes=400, carried=candidates),
    ]


def _clsp(options: WayOptions, _: int, asked: int) -> list[Workload]:
    each = len(LANGUAGES) * asked
    return [Workload("restatements", each, each), _answers(options, each, carried=1)]


def _multipot(options: WayOptions, _: int, asked: int) -> list[Workload]:
    return [_answers(options, len(multipot.installed_languages()) * asked)]


def _flextaf(options: WayOptions, _: int, asked: int) -> list[Workload]:
    return [
        Workload(ANSWERING, asked, asked, own_bytes=400, questions=form.size, max_tokens=options.max_tokens)
        for form in flextaf.runnable_formats()
    ]


def _dtv(options: WayOptions, _: int, asked: int) -> list[Workload]:
    return [
        _answers(options, (options.samples or dtv.SOLUTIONS) * asked),
        Workload("formalisations", 0, dtv.FORMALISATIONS * asked, own_bytes=700),
    ]


_WORKLOADS: dict[str, Callable[[WayOptions, int, int], list[Workload]]] = {
    "format-adapter": _format_adapter,
    "auto-evolve": _auto_evolve,
    "plan-and-solve": _plan_and_solve,
    "self-discover": _self_discover,
    "tree-of-thought": _tree_of_thought,
    "clsp": _clsp,
    "multipot": _multipot,
    "flextaf": _flextaf,
    "dtv": _dtv,
}
