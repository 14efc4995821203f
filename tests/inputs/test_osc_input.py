import asyncio
import math
import time

import pytest

from latentd.events import Kind
from latentd.inputs import osc_input
from latentd.inputs.osc_input import OscInput
from latentd.mapping.knob import Stage
from latentd.mapping.osc import OscMapping
from tests.support.rig import bundle, packet


class Sink(list):
    def put(self, time_s, event, dated=False):
        self.append((time_s, event, dated))

    def flush(self):
        pass

    def screen(self, message, sender):
        return True

    def notice(self, message, sender, outcome):
        pass


@pytest.fixture
def receive(model):
    def run(*packets, until_events=0):
        async def scenario():
            sink = Sink()
            osc = OscInput(OscMapping(Stage(model.pad), print, list), sink, sink)
            for each in packets:
                osc.receive(each, time.perf_counter(), ("127.0.0.1", 1))
            async with asyncio.timeout(10):
                while len(sink) < until_events:
                    await asyncio.sleep(0.005)
            return osc, sink

        return asyncio.run(scenario())

    return run


@pytest.mark.parametrize("order", [1, -1])
def test_the_halves_of_a_pad_become_one_touch(receive, order):
    _, sink = receive(*[packet("/3/xy/x", 0.25), packet("/3/xy/y", 0.75)][::order])
    assert [event.values for _, event, _ in sink] == [(0.25, 0.75)]


def test_a_lone_half_still_moves_and_keeps_its_place_before_a_note(receive):
    _, sink = receive(
        packet("/xy/x", 0.25), packet("/latentd/note", 60, 99), packet("/xy/y", 0.5), until_events=3
    )
    assert [event.kind for _, event, _ in sink] == [Kind.TOUCH, Kind.NOTE, Kind.TOUCH]
    assert math.isnan(sink[2][1].values[0])


def test_dated_bundles_wait_in_order_and_hold_nothing_up(receive):
    now = time.time()
    later = bundle(packet("/latentd/note", 3, 1), packet("/latentd/note", 4, 1), at=now + 1.2)
    sooner, past = (
        bundle(packet("/latentd/note", 2, 1), at=now + 1),
        bundle(packet("/latentd/note", 1, 1), at=now - 9),
    )
    _, sink = receive(later, sooner, past, until_events=4)
    assert [(event.number, dated) for _, event, dated in sink] == [
        (1, False),
        (2, True),
        (3, True),
        (4, True),
    ]
    assert sink[2][0] == sink[3][0]


def test_dated_bundles_have_limits(receive, monkeypatch):
    monkeypatch.setattr(osc_input, "MAX_WAITING", 5)
    strike = packet("/latentd/strike")
    osc, sink = receive(bundle(strike, at=time.time() + 3600), bundle(*[strike] * 8, at=time.time() + 30))
    assert (osc.received, osc.rejected, sink) == (9, 4, [])


def test_an_unknown_address_is_said_once_with_the_nearest(receive, caplog):
    osc, _ = receive(*[packet("/latentd/gian", 0.5)] * 3)
    assert osc.rejected == 3
    assert [("/latentd/gain?" in line) for line in caplog.messages] == [True]
