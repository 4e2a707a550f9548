import pytest

from manyways.core.usage import Caps
from manyways.models.opening import open_engine
from manyways.programs.lm.roles import Roles


@pytest.fixture
def roles_on(served):
    """A scripted server, and the roles that it plays."""
    engines = []

    def start(script=None, **litellm_params):
        server = served(script, **litellm_params)
        engines.append(open_engine(None, None, Caps(), True, 0))
        return server, Roles(engines[-1], "mock")

    yield start
    for engine in engines:
        engine.close()
