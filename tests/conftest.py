import os

import hypothesis
import jax
import platformdirs
import pytest

from latentd.engine.engine import Engine
from latentd.instrument import Instrument
from latentd.model.library import load_model
from tests.support.ears import RATE
from tests.support.rig import HOME, JackServer

os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(platformdirs.user_cache_path("latentd") / "jax"))
os.environ["XDG_CACHE_HOME"] = (
    HOME.name
)  # Analyses start afresh. Only compiled programs are shared between runs.
jax.config.update("jax_platforms", "cpu")
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def model():
    return load_model("chords")


@pytest.fixture(scope="session")
def instrument(model):
    return Instrument(model)


@pytest.fixture(scope="session")
def compiled_engine(model):
    return Engine(model, RATE)


@pytest.fixture
def engine(compiled_engine):
    compiled_engine.reset()
    return compiled_engine


@pytest.fixture
def server():
    with JackServer() as running:
        yield running
