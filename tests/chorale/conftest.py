import shlex

import pytest

from latentd.chorale.network.chords import Network
from latentd.chorale.network.weights import read_weights
from latentd.cli.main import main


@pytest.fixture(scope="session")
def weights():
    return read_weights()


@pytest.fixture(scope="session")
def network(weights):
    return Network(weights)


@pytest.fixture
def chorale(monkeypatch, capsys, tmp_path):
    """Runs `latentd chorale ...` in this process, checks its status, and gives all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        ended = main(["chorale", *shlex.split(line)])
        said = "".join(capsys.readouterr())
        assert ended == status, said
        return said

    return run
