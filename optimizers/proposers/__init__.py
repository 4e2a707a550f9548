"""Proposers: the sources of the ways that a compile chooses among, one to a file."""

import importlib
import inspect
import pkgutil
from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import groupby

from manyways.core.concurrency import gather
from manyways.optimizers.proposers.base import Proposer, TeachingSet
from manyways.programs.ways.base import Way


def proposer_classes() -> list[type[Proposer]]:
    """Return every proposer that this folder defines, in the order of their ways."""
    modules = [importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
    found = {
        each
        for module in modules
        for _, each in inspect.getmembers(module, inspect.isclass)
        if issubclass(each, Proposer) and not inspect.isabstract(each)
    }
    return sorted(found, key=lambda each: (each.round, each.position, each.__name__))


async def propose(proposers: Sequence[Proposer], teaching: TeachingSet) -> list[Way]:
    """Return the ways of all these proposers."""
    return [[], *[ways async for ways in propose_in_rounds(proposers, teaching)]][-1]


async def propose_in_rounds(proposers: Sequence[Proposer], teaching: TeachingSet) -> AsyncIterator[list[Way]]:
    """Run the proposers round by round, and yield all the ways so far after each."""
    ways: list[Way] = []

    async def proposal(proposer: Proposer) -> list[Way]:
        teaching.on_proposed(proposed := await proposer.propose(teaching, ways))
        return proposed

    for group in _rounds(proposers):
        yield (ways := _extended(ways, group, await gather(map(proposal, group))))


def outline(proposers: Sequence[Proposer]) -> list[Way]:
    """Return stand-ins for the most ways that `propose` can return."""
    ways: list[Way] = []
    for group in _rounds(proposers):
        ways = _extended(ways, group, [each.outline(ways) for each in group])
    return ways


def _rounds(proposers: Sequence[Proposer]) -> Iterator[list[Proposer]]:
    return (list(group) for _, group in groupby(proposers, key=lambda each: each.round))


def _extended(ways: list[Way], proposers: list[Proposer], proposals: list[list[Way]]) -> list[Way]:
    """Add a round's ways. A name stays with the first way that has it."""
    named = {way.name: way for way in ways}
    for proposer, proposed in zip(proposers, proposals, strict=True):
        for way in proposed:
            named.setdefault(way.name, proposer.applied(way))
    return list(named.values())
