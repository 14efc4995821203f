"""The HTTP port's guards and limits, with plain sockets."""

import contextlib
import json
import socket

import pytest

from latentd.web.jobs import MAX_UPLOAD_BYTES
from latentd.web.server import MAX_CONNECTIONS
from latentd.web.sockets import MAX_MESSAGE_BYTES, MAX_SOCKETS
from tests.support.rig import Daemon, wait_until


@pytest.fixture(scope="module")
def daemon():
    with Daemon("--device", "web", "--mode", "drone") as running:
        yield running
        assert "Traceback" not in running.log


@pytest.mark.parametrize("target", ["/", "/status", "/page/main.js", "/live", "/sound"])
@pytest.mark.parametrize(
    "headers",
    [{"Host": "rebound.example"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Host": "[x"}],
)
def test_other_sites_are_refused(daemon, target, headers):
    assert daemon.ask(target, headers)[0] in (400, 403)


@pytest.mark.parametrize(
    "target", ["/page/../server.py", "/page/..%2fserver.py", "/page/%2fetc%2fpasswd", "/page/"]
)
def test_only_the_pages_own_files_are_served(daemon, target):
    assert daemon.ask(target)[0] == 404


def test_an_upload_past_the_limit_is_refused_before_it_is_read(daemon):
    status, said = daemon.ask("/encode", {"Content-Length": MAX_UPLOAD_BYTES + 1}, b"")
    assert (status, b"limit of 32 MB" in said) == (400, True)


@pytest.mark.parametrize(
    "text",
    ["{", '{"play": 3}', "[" * 50_000, " " * (MAX_MESSAGE_BYTES + 1) + "{}"],
    ids=lambda text: text[:9],
)
def test_a_bad_message_closes_only_its_own_socket(daemon, text):
    with daemon.websocket("/live") as page, contextlib.suppress(ConnectionError):
        page.say(text)
        while page.socket.recv(1 << 16):
            pass
    with daemon.websocket("/live") as page:
        odd = [["xy", ["a"]], ["subscribe", [9]], ["store", ["../a"]], ["note", [1e300, 1]], ["", []]]
        page.say(json.dumps({"play": [*odd, ["xy", [len(text) % 7 / 8, 1]]]}))
        daemon.wait_for(position=[len(text) % 7 / 8, 1])


def test_frozen_pages_cost_no_memory_and_sockets_have_a_limit(daemon):
    with contextlib.ExitStack() as stack:
        pages = [
            stack.enter_context(daemon.websocket(("/live", "/sound")[n % 2])) for n in range(MAX_SOCKETS + 1)
        ]
        assert [page.status for page in pages] == [101] * MAX_SOCKETS + [503]
        daemon.play_for(2)
        before = daemon.processes()[0].memory_info()
        daemon.play_for(3)  # In which the listeners miss 18 MB
        after = daemon.processes()[0].memory_info()
        assert (after.rss - after.shared) - (before.rss - before.shared) < 3 << 20


def test_connections_have_a_limit(daemon):
    address = "127.0.0.1", int(daemon.url.rpartition(":")[2])
    with contextlib.ExitStack() as stack:
        for _ in range(MAX_CONNECTIONS):
            stack.enter_context(socket.create_connection(address, 10))
        control = daemon.processes()[0]
        wait_until(lambda: len(control.net_connections("tcp")) >= MAX_CONNECTIONS)
        daemon.send("/latentd/gain", 0.25)
        with socket.create_connection(address, 10) as extra:
            assert extra.recv(1) == b""
    wait_until(lambda: len(control.net_connections("tcp")) < 9)
    daemon.wait_for(gain=0.25)
