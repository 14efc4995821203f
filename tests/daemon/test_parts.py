import asyncio
import logging
import socket
from types import SimpleNamespace

import ifaddr
import numpy as np
import pytest
import soundfile

from latentd import events
from latentd.daemon.audio.frame_clock import FrameClock
from latentd.daemon.peers.announce import lan_addresses
from latentd.daemon.reports.log import RateLimit
from latentd.daemon.reports.trouble import TroubleReporter
from latentd.daemon.storage.presets import Preset, preset_names, write_preset
from latentd.daemon.storage.recorder import Recorder
from latentd.daemon.wire.event_stream import EventReceiver, EventSender
from latentd.daemon.wire.shared import FRAMES_WRITTEN, LATE_BLOCKS, RING_FRAMES, Shared
from latentd.events import Kind
from latentd.outputs import take
from tests.support.rig import wait_until


def through_the_stream(sent, connect_first=True):
    async def scenario():
        ours, theirs = socket.socketpair()
        with ours, theirs:
            sender, receiver, got = EventSender(), EventReceiver(theirs), []
            if connect_first:
                sender.connect(ours)
            for event in sent:
                sender.put(0, event)
            if not connect_first:
                sender.connect(ours)
            sender.put(0, end := events.note(0, 0, 999))
            sender.flush()
            async with asyncio.timeout(10):
                while end not in got:
                    got += [event for _, event, _ in receiver.take()]
                    await asyncio.sleep(0.001)
            return got[:-1]

    return asyncio.run(scenario())


def test_moves_merge_only_between_other_events():
    a, b, c = (events.touch((x, x)) for x in (0.1, 0.2, 0.3))
    on, off = events.note(60, 1), events.note(60, 0)
    assert through_the_stream([a, b, on, off, on, a, c]) == [b, on, off, on, c]


def test_a_flood_is_thinned_but_every_last_word_arrives():
    flood = [
        each
        for n in range(20_000)
        for each in (events.note(n % 100, n // 100 % 2 == 0), events.touch((n, 0)))
    ]
    got = through_the_stream(flood)
    assert len(got) < 400
    assert {each.number: each.values for each in got if each.kind == Kind.NOTE} == dict.fromkeys(
        range(100), (0,)
    )
    assert got[-1] == flood[-1]


def test_while_there_is_no_sound_moves_wait_and_notes_do_not():
    move = events.touch((0.2, 0.3))
    assert through_the_stream([events.note(60, 1), move], connect_first=False) == [move]


@pytest.mark.parametrize(("drift", "burst"), [(0, 1), (2e-4, 1), (-2e-4, 1), (0, 8)])
def test_the_clock_follows_drift_through_noise_and_bursts(drift, burst):
    clock, random, period_s = FrameClock(48_000), np.random.default_rng(0), 128 / 48_000 * (1 + drift)
    delays = []
    for block in range(40_000):
        asked_s = 5e6 + block // burst * burst * period_s + random.exponential(3e-4)
        clock.observe(asked_s, 128 * block, 128)
        delays.append(clock.frame_for(5e6 + block * period_s) - 128 * block)
    assert np.percentile(delays[100:], [1, 99]) == pytest.approx(128 * burst + 24, abs=30)
    assert np.ptp(np.percentile(delays[100:], [5, 95])) < 12


def test_after_a_dropout_the_delay_is_what_it_was():
    clock = FrameClock(48_000)
    for block in range(200):
        clock.observe(now_s := block * 128 / 48_000 + 0.7 * (block >= 100), 128 * block, 128)
        if block in (99, 150):
            assert clock.frame_for(now_s) - 128 * block == pytest.approx(157, abs=1)


def test_a_recording_goes_on_in_the_next_file_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(take, "MAX_WAV_BYTES", 6000)
    (tmp_path / "set.wav").write_text("precious")
    shared, audio = Shared(), np.random.default_rng(0).uniform(-1, 1, (3000, 2)).astype(np.float32)
    recorder = Recorder(tmp_path / "set.wav", shared, 48_000)
    shared.write_audio(audio[:2000])
    wait_until((tmp_path / "set-3.wav").exists)
    shared.write_audio(audio[2000:])
    recorder.close()
    takes = [soundfile.read(path)[0] for path in sorted(tmp_path.glob("set-*.wav"))]
    np.testing.assert_allclose(np.concatenate(takes), audio, atol=3e-7)
    assert (tmp_path / "set.wav").read_text() == "precious"


def test_storing_over_a_preset_keeps_the_one_before(tmp_path):
    for model in ("first", "second"):
        write_preset(tmp_path, "intro", Preset(model=model, position=(0.5, 0.5), settings={}))
    assert preset_names(tmp_path) == ["intro"]
    assert '"first"' in (tmp_path / "intro.json.bak").read_text()


def test_the_tablet_is_not_sent_to_an_idle_adapter(monkeypatch):
    ips = [SimpleNamespace(ip=each) for each in ("169.254.3.4", "127.0.0.1", "172.20.10.2")]
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: [SimpleNamespace(ips=ips)])
    assert lan_addresses() == ["172.20.10.2", "169.254.3.4"]


def test_lasting_trouble_is_said_once(caplog):
    reporter = TroubleReporter(shared := Shared())
    for _ in range(5):
        shared.counts[LATE_BLOCKS] += 9
        reporter.check(on_jack=False)
    assert caplog.messages == ["9 blocks were late; raise --block-size or close other programs"]


def test_the_ring_wraps():
    shared, audio = Shared(), np.arange(200, dtype=np.float32).reshape(100, 2)
    start = shared.counts[FRAMES_WRITTEN] = 5000 * RING_FRAMES - 30
    shared.write_audio(audio)
    np.testing.assert_array_equal(shared.read_audio(start, start + 100), audio)


def test_one_modules_flood_does_not_silence_another():
    limit = RateLimit()
    passed = sum(limit.filter(logging.makeLogRecord({"name": "osc"})) for _ in range(1000))
    assert 10 <= passed < 20
    assert limit.filter(logging.makeLogRecord({"name": "device"}))
