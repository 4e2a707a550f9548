import asyncio
from types import SimpleNamespace

import pytest

from manyways.core.errors import ModelError
from manyways.core.usage import Caps
from manyways.optimizers.racing import prefetch


@pytest.mark.parametrize(("refused", "expected"), [(False, 10), (True, 2)])
def test_prefetching_fills_every_cell_but_ends_at_its_first_error(monkeypatch, refused, expected):
    monkeypatch.setattr(prefetch, "_SECONDS_BETWEEN_LOOKS", 0)
    asked = []

    async def cell(way):
        asked.append(way)
        if refused:
            raise ModelError("No credit is left.")

    async def compile_busy_elsewhere():
        engine, row = SimpleNamespace(caps=Caps(), idle_places=2), SimpleNamespace(cell=cell)
        async with prefetch.prefetch(engine, [(row, str(number)) for number in range(10)]):
            for _ in range(100):
                await asyncio.sleep(0)

    asyncio.run(compile_busy_elsewhere())
    assert len(asked) == expected
