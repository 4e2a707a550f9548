"""Where a compile's program goes. Only one that is finished, and meets its targets, replaces another."""

import copy
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from manyways.core.errors import GateFailed, InputError, ManywaysError, ModelError
from manyways.core.files import check_outputs
from manyways.core.usage import fallback_note
from manyways.optimizers.compiled import Compiled
from manyways.programs.file import check_replaceable


def check_output(out: str | Path | None, inputs: Iterable[object] = ()) -> None:
    """Refuse a path that the program could not be written to, or that is one of `inputs`."""
    if out:
        check_outputs(Path(out), inputs=inputs)
        check_replaceable(Path(out))


def destination(
    compiled: Compiled, out: str | Path | None, inputs: Sequence[object]
) -> tuple[Path | None, ManywaysError | None]:
    """Return the path for a compile that was to write `out`, and the error that it ends with, if any."""
    out = Path(out) if out else None
    is_taken = bool(out and out.exists() and out.stat().st_size)
    error = _shortfall(compiled, would_replace=is_taken)
    if error is None or out is None:
        return out, error
    # A program that misses its target never goes to `out`, where a later step would deploy it.
    is_rejected = isinstance(error, GateFailed)
    path = (
        _beside(out, "rejected" if is_rejected else "unfinished", inputs) if is_taken or is_rejected else out
    )
    spared = f", and {out} was left as it is" * is_taken
    error.args = (f"{error} The best program that was found is in {path}{spared}.",)
    return path, error


def _shortfall(compiled: Compiled, *, would_replace: bool) -> ManywaysError | None:
    spec = compiled.spec
    if compiled.stopped:
        return copy.copy(compiled.stopped)
    if compiled.replies.outages and (would_replace or spec.targets.is_gate):
        return ModelError(fallback_note(compiled.replies))
    if spec.evidence and not spec.evidence.sound:
        return ModelError(spec.evidence.verdict)
    return GateFailed(" ".join(spec.unmet)) if spec.unmet else None


def _beside(out: Path, tag: str, inputs: Sequence[object]) -> Path:
    """Return `NAME.tag.json`, with a number if that is an input, or holds anything but a program."""

    def is_free(path: Path) -> bool:
        try:
            if path.exists():
                check_outputs(path, inputs=[out, *inputs])
                check_replaceable(path)
        except InputError:
            return False
        return True

    stem = out.name.removesuffix(".json")
    paths = (out.with_name(f"{stem}.{tag}{f'-{n}' * (n > 1)}.json") for n in count(1))
    return next(filter(is_free, paths))
