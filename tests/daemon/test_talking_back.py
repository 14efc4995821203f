"""Feedback, TCP, IPv6 and OSCQuery on loopback. Zeroconf and Link, in a network namespace of their own."""

import socket
import time

import pytest
from pythonosc import slip
from pythonosc.osc_message import OscMessage

from latentd.daemon.peers.feedback import Feedback
from latentd.errors import UserError
from tests.support.namespace import run_in_own_network
from tests.support.rig import Daemon, Listener, packet, run, wait_until


@pytest.fixture(scope="module")
def daemon():
    with Daemon("--device", "none", "--mode", "morph") as running:
        yield running


@pytest.fixture(scope="module")
def talking():
    with Listener() as patch, Daemon("--device", "none", "--feedback", f"localhost:{patch.port}") as running:
        wait_until(lambda: patch.latest().get("/latentd/model") == ["chords"])
        yield running, patch


def test_feedback_is_thinned_and_in_types_that_max_and_pd_read(talking):
    daemon, patch = talking
    known, started_s = len(patch.packets), time.monotonic()
    for step in range(501):
        daemon.send("/3/xy", step / 4000, 0.375)
        time.sleep(0.001)
    wait_until(lambda: patch.latest()["/latentd/xy"] == [0.125, 0.375])
    wait_until(lambda: patch.latest()["/latentd/region"] == ["G3"])
    n_moves = sum(each.startswith(b"/latentd/xy") for each in patch.packets[known:])
    assert n_moves <= 30 * (time.monotonic() - started_s) + 1
    assert {type(value) for values in patch.latest().values() for value in values} == {float, int, str}


def test_a_patch_that_echoes_everything_makes_no_loop_and_no_strike(talking):
    daemon, patch = talking
    daemon.send("/latentd/xy", 0.5, 0.5)
    daemon.play_for(0.1)
    daemon.send("/latentd/panic")
    daemon.play_for(0.3)
    patch.take()
    daemon.send("/latentd/chord", "C2")
    echoed = []
    for _ in range(100):
        for each in patch.take():
            daemon.send_raw(each)
            echoed.append(OscMessage(each).address)
        time.sleep(0.01)
    assert sorted(echoed) == ["/latentd/axis/1", "/latentd/axis/2", "/latentd/region", "/latentd/xy"]
    daemon.wait_for(voices=1, osc_rejected=0)


def test_going_back_to_a_value_that_was_just_reported_is_no_echo(talking):
    daemon, patch = talking
    daemon.send("/latentd/transport", 1)
    wait_until(lambda: patch.latest()["/latentd/transport"] == [1])
    daemon.send("/latentd/panic")
    daemon.wait_for(transport=False)
    daemon.send("/latentd/transport", 1)
    daemon.wait_for(transport=True)


@pytest.mark.parametrize(
    ("target", "said"),
    [("192.0.2.1:9000", "needs --lan"), ("9000x", "HOST:PORT"), ("127.0.0.1:{}", "straight back")],
)
def test_a_feedback_target_that_cannot_work_is_an_error(target, said):
    with Listener() as own, pytest.raises(UserError, match=said):
        Feedback([own.socket], lan=False, state=dict).resolve([target.format(own.port)])


def test_a_bad_feedback_target_stops_the_start():
    result = run("--osc-port", 0, "--http-port", 0, "--feedback", "9000x")
    assert result.returncode == 2
    assert "HOST:PORT" in result.stderr


@pytest.mark.parametrize(
    ("frame", "gain"),
    [
        (slip.encode, 0.375),  # Its bytes hold SLIP's END.
        (lambda data: slip.encode(data)[1:], 0.427734375),  # And these its ESC.
        (lambda data: len(data).to_bytes(4) + data, 0.75),
    ],
)
def test_tcp_in_both_framings_in_any_pieces_with_feedback(daemon, frame, gain):
    data = frame(packet("/latentd/gain", 0.125)) + frame(packet("/latentd/gain", gain))
    with socket.create_connection(("127.0.0.1", daemon.osc_port), 10) as tcp:
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for piece in (data[:3], data[3:-2], data[-2:]):
            tcp.sendall(piece)
            time.sleep(0.01)
        daemon.wait_for(gain=round(gain, 6))
        answer = b""
        while frame(packet("/latentd/gain", gain)) not in answer:
            answer += tcp.recv(4096)


@pytest.mark.parametrize(
    "data",
    [
        b"POST / HTTP/1.1\r\n\r\n" + slip.encode(packet("/latentd/transpose", 9)),
        b"\0\xff\0\0",
        b"/" * 200_000,
    ],
    ids=["http", "huge", "unframed"],
)
def test_a_tcp_connection_that_is_not_osc_is_closed(daemon, data):
    rejected = daemon.status()["osc_rejected"]
    with socket.create_connection(("127.0.0.1", daemon.osc_port), 10) as tcp:
        tcp.send(data)
        daemon.wait_for(osc_rejected=rejected + 1, transpose=0)


def test_ipv6_loopback_plays():
    """In a namespace, where it is there even if this machine has switched it off."""
    assert in_own_network("ipv6") == [0.25, 0.75]


def test_oscquery_lists_addresses_that_work(daemon):
    assert daemon.get("/?HOST_INFO")["OSC_PORT"] == daemon.osc_port
    nodes = daemon.get("/")["CONTENTS"]["latentd"]["CONTENTS"]
    assert (nodes["xy"]["TYPE"], len(nodes["chord"]["RANGE"][0]["VALS"])) == ("ff", 15)
    for node in (nodes["tempo"], nodes["axis"]["CONTENTS"]["2"], nodes["glide"]):
        daemon.send(node["FULL_PATH"], highest := float(node["RANGE"][0]["MAX"]))
        wait_until(
            lambda node=node, value=highest: daemon.get(node["FULL_PATH"] + "?VALUE") == {"VALUE": [value]}
        )
    for target, code in (("panic?VALUE", 204), ("nothing", 404), ("xy?COLOUR", 400)):
        assert daemon.ask(f"/latentd/{target}")[0] == code


def in_own_network(scene):
    return run_in_own_network("tests.support.network_scenes", scene)


def test_with_lan_it_announces_itself_and_answers_the_tablet():
    seen = in_own_network("lan")
    assert f"host 192.168.77.1, send port {seen['osc_port']}, receive port 9000" in seen["banner"]
    assert seen["announced"] == [["192.168.77.1"], seen["osc_port"]]
    assert seen["region"] == "G3"


def test_with_lan_the_page_needs_a_token_that_outlasts_a_restart():
    seen = in_own_network("token")
    assert seen["pages"][0].startswith("http://192.168.77.1:")
    assert len({page.partition("?token=")[2] for page in seen["pages"]}) == 1
    assert seen["statuses"] == {"none": [403] * 5, "wrong": [403] * 5, "right": [200, 400, 400, 400, 200]}
    assert (seen["mode"], seen["has_code"]) == (0o600, True)


def test_link_shares_tempo_transport_and_the_bar():
    seen = in_own_network("link")
    assert seen["tempos"] == [240, 200]
    assert seen["first_step_phase"] < 1
