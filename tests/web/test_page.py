"""The page in real Chromium."""

import dataclasses
import json

import mido
import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from latentd.model.file import write_model
from tests.support import ears
from tests.support.browser import INSECURE_HOST, chromium, drag, heard, on_pad, opened
from tests.support.rig import Daemon, wait_until

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def daemon(tmp_path):
    folders = ["--preset-dir", tmp_path, "--model-dir", tmp_path, "--config", tmp_path / "config.toml"]
    (tmp_path / "config.toml").touch()
    with Daemon("--device", "web", *folders) as running:
        yield running


@pytest.fixture
def page(browser, daemon):
    with opened(browser, daemon.page) as shown:
        yield shown


def place(model, name):
    return model.pad.centre_of(model.pad.find_region(name))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize("node", ["AudioWorkletNode", "ScriptProcessorNode"])
def test_a_drag_on_the_pad_is_heard_in_the_browser(browser, daemon, model, node):
    address = daemon.page if node == "AudioWorkletNode" else daemon.page.replace("127.0.0.1", INSECURE_HOST)
    with opened(browser, address) as page:
        press(page, "drone")
        drag(page, place(model, "C2"), place(model, "Am3"))
        wait_until(lambda: len(sound := heard(page)) > 1 and sound.any() and ears.chord(sound) == "Am3")
        assert ears.level_db(heard(page)) > -40
        assert page.evaluate("tapped.constructor.name") == node
        lit = page.locator("#piano .sounding").evaluate_all(
            "keys => keys.map(key => Number(key.dataset.note))"
        )
        assert tuple(lit) == ears.CHORDS["Am3"]


def test_pages_agree_with_each_other_and_with_osc_and_work_from_the_keyboard(browser, daemon, page):
    with opened(browser, daemon.page) as other:
        daemon.send("/latentd/chord", "G2")
        expect(other.get_by_label("Chord", exact=True)).to_have_text("G2")
        expect(page.locator("#names .current")).to_have_text("G2")
        page.get_by_label("transpose").press("ArrowRight")
        expect(other.get_by_label("transpose")).to_have_value("1")
        for name in ("thirds", "fifths"):
            page.get_by_role("combobox", name="Path").press("ArrowDown")
            daemon.wait_for(path=name)
        x, y = daemon.status()["position"]
        other.locator("#pad").press("Shift+ArrowUp")
        daemon.wait_for(position=pytest.approx([x, y + 0.01], abs=1e-5))
        other.keyboard.down("KeyS")
        daemon.wait_for(notes=[key + 3 for key in ears.CHORDS["G2"]], transpose=1)
        daemon.send("/latentd/mode", "drone")
        daemon.wait_for(notes=[56, 58, 60, 62, 63, 65])
    daemon.wait_for(notes=[56, 60, 63])  # The key of a page that closes comes up.
    unnamed = "all => all.filter(each => !(each.labels?.length || each.ariaLabel || each.textContent))"
    assert page.locator("button, input, select, meter").evaluate_all(unnamed) == []


def test_the_harmoniser_and_the_autopilot(daemon, page, model):
    press(page, "Harmonise")
    page.get_by_label("key", exact=True).select_option("G")
    daemon.wait_for(harmonize=True, key="G")
    page.locator("#pad").focus()
    page.keyboard.down("KeyG")
    wait_until(lambda: page.locator("#piano .sounding").count() >= 3)
    page.keyboard.up("KeyG")
    daemon.wait_for(notes=[])
    press(page, "Autopilot")
    wait_until(lambda: daemon.status()["notes"])
    drag(page, place(model, "Bdim2"))
    daemon.wait_for(autopilot=False, region="Bdim2")
    expect(page.get_by_role("button", name="Autopilot")).to_have_attribute("aria-pressed", "false")


def test_each_finger_on_a_phone_plays_its_own_chord(browser, daemon, model):
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
    with opened(browser, daemon.page, **phone) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        screen = page.context.new_cdp_session(page)
        points = [
            dict(zip("xy", on_pad(page, *place(model, name)), strict=True), id=number)
            for number, name in enumerate(("C2", "F3"))
        ]
        for count in (1, 2):
            screen.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": points[:count]})
        daemon.wait_for(notes=[*ears.CHORDS["C2"], *ears.CHORDS["F3"]])
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        daemon.wait_for(notes=list(ears.CHORDS["C2"]))


def test_a_path_is_drawn_looped_edited_and_downloaded(daemon, page, model):
    press(page, "Draw")
    drag(page, place(model, "G3"), place(model, "G2"), (0.6, 0.4))
    daemon.wait_for(path="drawn", transport=True, step=2, region="F3")
    page.get_by_text("3 steps, 3 beats").click()
    for label, text in (("Place of step 2", "H9"), ("Place of step 2", "a min"), ("Beats of step 1", "3/2")):
        page.get_by_label(label).fill(text)
        page.keyboard.press("Enter")
        if text == "H9":
            expect(page.locator("#notice")).to_contain_text("line 2: this model has no region 'H9'")
    expect(page.get_by_text("3 steps, 3.5 beats")).to_be_visible()
    press(page, "New path")
    drag(page, place(model, "C4"))
    expect(page.get_by_text("1 step, 1 beat")).to_be_visible()
    press(page, "Undo")
    expect(page.get_by_text("3 steps, 3.5 beats")).to_be_visible()
    press(page, "Play")
    files = {}
    for name in ("Path file", "MIDI", "Audio"):
        with page.expect_download(timeout=90_000) as download:
            press(page, name)
        files[download.value.suggested_filename] = download.value.path()
    assert files["drawn.path"].read_text().splitlines()[::2] == ["tempo 100", "Am3 1"]
    song = mido.MidiFile(files["drawn.mid"])
    struck = [each.note for each in song if each.type == "note_on"]
    assert (struck, song.length) == (
        [key for name in ("G3", "Am3", "F3") for key in ears.CHORDS[name]],
        pytest.approx(2.1),
    )
    audio = soundfile.read(files["drawn.wav"])[0]
    assert [ears.chord(audio[start:][:14_000]) for start in (14_000, 58_000, 86_000)] == ["G3", "Am3", "F3"]


def test_learning_by_a_click_the_monitor_and_presets(daemon, page, tmp_path):
    press(page, "MIDI learn")
    page.get_by_label("glide").click()
    daemon.wait_for(learn="glide", glide=0.08)
    daemon.send("/latentd/midi", 0xB0, 9, 0)
    expect(page.locator("[data-learn=glide]")).to_have_attribute("data-bound", "cc 9")
    press(page, "MIDI learn")
    daemon.send("/latentd/midi", 0xB0, 9, 127)
    daemon.send("/<b>bold</b>")
    page.get_by_text("Monitor").click()
    expect(page.locator("#monitor")).to_contain_text("176 9 127 -> glide 4")
    expect(page.locator("#monitor")).to_contain_text("/<b>bold</b>")

    page.get_by_label("Name to store").fill("long")
    press(page, "Store")
    wait_until((tmp_path / "long.json").exists)
    daemon.send("/latentd/glide", 0.0)
    daemon.wait_for(glide=0)
    page.get_by_label("preset", exact=True).select_option("long")
    daemon.wait_for(glide=4)


def test_a_dropped_recording_is_found_and_played(daemon, page, instrument, tmp_path):
    soundfile.write(file := tmp_path / "<i>take.flac", instrument.render(chord="Dm2", snap=1), 48_000)
    dropped = page.evaluate_handle(
        "([bytes, name]) => { const all = new DataTransfer();"
        "all.items.add(new File([Uint8Array.from(bytes, each => each.charCodeAt(0))], name)); return all }",
        [file.read_bytes().decode("latin-1"), file.name],
    )
    page.dispatch_event("#pad", "drop", {"dataTransfer": dropped})
    expect(page.locator("#found-name")).to_have_text("<i>take.flac lands in Dm2", timeout=90_000)
    daemon.wait_for(region="Dm2", voices=1)
    assert max(each.nice() for each in daemon.processes()) == 19
    page.locator("#file").set_input_files({"name": "a.wav", "mimeType": "", "buffer": b"junk"})
    expect(page.locator("#notice")).to_contain_text("a.wav: the file cannot be read as audio")


def test_a_models_names_stay_text(daemon, page, model, tmp_path):
    odd = "<img src=x onerror=alert(1)>"
    card = model.card.model_copy(update={"regions": (odd, *model.card.regions[1:]), "credit": odd})
    write_model(dataclasses.replace(model, card=card), tmp_path / "<u>odd.safetensors")
    page.get_by_label("model", exact=True).select_option("<u>odd")
    expect(page.locator("#names span").first).to_have_text(odd)
    assert page.locator("img, u").count() == 0


def test_the_page_and_its_sound_come_back_with_the_daemon(browser):
    with Daemon("--device", "web") as first, opened(browser, first.page) as page:
        press(page, "Listen here")
        page.wait_for_function("() => window.tapped")
        first.stop()
        expect(page.get_by_text("Waiting for latentd")).to_be_visible()
        options = ["--http-port", first.url.rpartition(":")[2], "--sample-rate", 44_100, "--mode", "drone"]
        with Daemon("--device", "web", *options) as second:
            region = second.status()["region"]
            expect(page.get_by_label("Chord", exact=True)).to_have_text(region)
            wait_until(lambda: (sound := heard(page)).any() and ears.chord(sound) == region)


def test_another_site_cannot_play_or_listen(browser, daemon):
    with browser.new_context() as context:
        stranger = context.new_page()
        stranger.route("**/stranger", lambda route: route.fulfill(body="<p>"))
        stranger.goto("http://127.0.0.1:1024/stranger")
        opens = "to => new Promise(say => Object.assign(new WebSocket(to),"
        opens += "{onopen: () => say(1), onerror: () => say(0)}))"
        address = daemon.url.replace("http", "ws")
        assert [stranger.evaluate(opens, f"{address}/{route}") for route in ("live", "sound")] == [0, 0]
        stranger.goto(daemon.page)
        assert stranger.evaluate(opens, f"{address}/sound") == 1


_SIMULATION = """async ({ drift, stallAt }) => {
  const { JitterBuffer } = await import("/page/jitter-buffer.js");
  const [buffer, left, right] = [new JitterBuffer(48000), new Float32Array(128), new Float32Array(128)];
  const delays = [], coming = [];
  let made = 0, arrival = 0, seed = 1, last = 0, sharpest = 0;
  for (let now = 0; now < 200; now += 512 / 48000) {
    for (; made / 48000 < now * (1 + drift); made += 128) {
      seed = (seed * 16807) % 2147483647;
      const sent = made / 48000 / (1 + drift), stalled = sent > stallAt && sent < stallAt + 0.3;
      arrival = Math.max(arrival, stalled ? stallAt + 0.3 : sent + (0.004 * seed) / 2147483647);
      coming.push([arrival, new Float32Array(256).map((_, at) => Math.sin((made + (at >> 1)) / 30))]);
    }
    while (coming[0]?.[0] <= now) buffer.receive(coming.shift()[1].buffer);
    for (let block = 0; block < 4; block++) {
      buffer.pull(left, right);
      for (const value of left) [sharpest, last] = [Math.max(sharpest, Math.abs(value - last)), value];
    }
    delays.push((made - buffer.at + 512) / 48);
  }
  return JSON.stringify({ delays: delays.filter((_, at) => at % 94 === 0), gaps: buffer.gaps, sharpest });
}"""


def test_the_delay_does_not_creep_as_the_clocks_drift_and_recovers_from_a_stall(page):
    for drift, stall_s in ((3e-4, 999), (-3e-4, 999), (0, 20)):
        result = json.loads(page.evaluate(_SIMULATION, {"drift": drift, "stallAt": stall_s}))
        assert result["gaps"] == (stall_s < 200)
        assert np.mean(result["delays"][-30:]) == pytest.approx(np.mean(result["delays"][90:120]), abs=3)
        assert max(result["delays"][90:]) < 25
        assert result["sharpest"] < 0.05  # The sine itself steps by up to 0.033.
