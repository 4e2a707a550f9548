"""Reading the program files of earlier releases. Old keys are renamed here, and nowhere else."""

import copy
import math
import re
from typing import Any

Json = dict[str, Any]

_TARGETS_IN_VERDICT = {
    "target_accuracy": (r"The target (?!precision)[\w-]+ of ([\d.]+)% was", 100),
    "target_precision": (r"The target precision of ([\d.]+)% was", 100),
    "max_cost_per_question": (r"the limit of \$([\d,]+\.\d+)", 1),
}


def migrated(written: Json) -> Json:
    """Return the JSON values of a program file as the current version holds them."""
    for version, migrate in ((1, _from_1), (2, _from_2)):
        if written["version"] == version:
            written = {**migrate(copy.deepcopy(written)), "version": version + 1}
    return written


def _from_1(program: Json) -> Json:
    """Version 1 had compact prompts only. Its ways hold their own text, but its judge does not."""
    return {**program, "judge": {**program.get("judge", {}), "prompts": "compact"}}


def _from_2(program: Json) -> Json:
    """In version 2 every way was a prompt, and the vote model kept the length of a reply apart."""
    program["ways"] = [_prompt(way) for way in program["ways"]]
    if "targets" not in program:
        _recover_targets(program)
    for point in (program, *program.get("front", ())):
        _rename(point.get("params", {}), thrifty="per_price")
        if "weighing" in point["policy"]:
            point["policy"]["votes"] = _vote_model(point["policy"].pop("weighing"))
    # The hashes were of the old keys.
    program.pop("front_fingerprint", None)
    (program.get("evidence") or {}).pop("fingerprint", None)
    return program


def _prompt(way: Json) -> Json:
    _rename(way, ending="answer_format", repeats="sample_of")
    format_ = (way.get("sample_of") or way["name"]) if way["kind"] == "format" else None
    sampling = way.pop("sampling", {})
    return {**way, **sampling, "kind": "prompt", "format": format_}


def _vote_model(votes: Json) -> Json:
    votes["signals"] = {"length": votes.pop("long_reply", 0.0), **votes.get("signals", {})}
    for family in votes["families"].values():
        scale = {"centre": math.log(family.pop("length")), "spread": family.pop("spread")}
        family["signals"] = {"length": scale, **family.get("signals", {})}
    return votes


def _recover_targets(program: Json) -> None:
    """Give a file its targets, which it names only in its text. Its threshold was for the chosen point."""
    verdict, notes = (program.get("evidence") or {}).get("verdict", ""), program.get("notes", ())
    targets = {
        name: round(float(match[1].replace(",", "")) / scale, 12)
        for name, (pattern, scale) in _TARGETS_IN_VERDICT.items()
        if (match := re.search(pattern, verdict))
    }
    targets |= dict(re.findall(r"\b(target_accuracy|target_precision)=(\d(?:\.\d+)?)", " ".join(notes)))
    unmet = [note for note in notes if "is not promised" in note or "is out of reach" in note]
    program |= {"targets": targets, "unmet": unmet}
    for point in program.get("front", ()):
        if "target_precision" in targets and not unmet and point["policy"] == program["policy"]:
            point["min_confidence"] = program.get("min_confidence", 0.0)


def _rename(written: Json, **names: str) -> None:
    for old, new in names.items():
        if old in written:
            written[new] = written.pop(old)
