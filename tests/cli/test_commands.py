import json
import subprocess
import sys
import zipfile

import mido
import numpy as np
import pytest
import soundfile

from latentd import Instrument, UserError
from latentd.cli.main import main
from latentd.model.file import write_model
from tests.support import ears
from tests.support.rig import LATENTD, environment, run


@pytest.fixture
def latentd(monkeypatch, capsys, tmp_path):
    """Runs a command in this process."""
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_help_loads_nothing_heavy():
    code = "import sys; from latentd.cli.main import main; main(['--help']); print(*sys.modules)"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "--device" in said
    assert not {"jax", "numpy", "sounddevice", "latentd_train"} & set(said.split())


def test_devices_gives_the_text_to_pass(server):
    listing = run("devices", server=server).stdout
    assert all(words in listing for words in ("system, JACK", "--device jack", "48000 Hz", "--backend cpu"))


def test_info_says_where_each_chord_is(latentd, instrument):
    facts = json.loads(latentd("info --json")[1])
    assert (facts["format_version"], facts["axes"], facts["licence"]) == (1, 2, "MIT")
    first = facts["regions"][0]
    assert ears.chord(ears.after_onset(instrument.render(first["position"]))) == first["name"]
    assert "Steinway" in latentd("info")[1]


def test_render_holds_the_key_for_three_seconds_of_four(latentd):
    assert latentd("render --chord G2 --note 62 -o out/g.wav") == (0, "", "")
    audio, rate = soundfile.read("out/g.wav")
    assert (audio.shape, rate) == ((192_000, 2), 48_000)
    assert ears.chord(ears.after_onset(audio), transposed=2) == "G2"
    assert ears.level_db(audio[134_400:144_000]) > ears.level_db(audio[172_800:]) + 25


def test_render_harmonises_as_the_daemon_does(latentd):
    assert latentd("render --model keys --chord flute --note 72 --harmonize --key C -o four.mid")[0] == 0
    keys = sorted(each.note for each in mido.MidiFile("four.mid") if each.type == "note_on")
    assert (len(keys), keys[-1]) == (4, 72)
    assert {key % 12 for key in keys} in ({0, 4, 7}, {0, 4, 9}, {0, 5, 9})


def test_a_bad_file_does_not_cost_the_others(latentd, tmp_path):
    latentd("render --chord G2 -o good.wav")
    (tmp_path / "bad.wav").write_text("junk")
    status, lines, error = latentd("encode bad.wav good.wav")
    assert (status, lines.split()[1:]) == (2, ["G2", "good.wav"])
    assert error.startswith("bad.wav cannot be read")
    assert latentd("reconstruct bad.wav good.wav -o out")[0] == 2
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["good.wav"]


def test_a_name_that_a_pipes_encoding_lacks_is_escaped(model, tmp_path):
    write_model(model, tmp_path / "B♭.safetensors")
    command, as_on_windows = [LATENTD, "info", tmp_path / "B♭.safetensors"], {"PYTHONIOENCODING": "cp1252"}
    assert rb"B\u266d" in subprocess.check_output(command, env=environment() | as_on_windows)


def test_output_is_replaced_only_by_force(latentd, tmp_path):
    (tmp_path / "a.wav").write_text("precious")
    assert latentd("render --at 0.1,0.9 -o a.wav")[::2] == (
        2,
        "latentd: a.wav exists; pass --force to replace it\n",
    )
    assert latentd("render --chord H9 -o a.wav --force")[0] == 2
    assert (tmp_path / "a.wav").read_text() == "precious"
    assert latentd("render --at 0.1,0.9 -o a.wav --force")[0] == 0
    assert soundfile.info("a.wav").duration == 4
    assert [path.name for path in tmp_path.iterdir()] == ["a.wav"]


def test_a_midi_file_rings_out_even_with_a_key_and_the_pedal_left_down(latentd):
    track = [
        mido.Message("control_change", control=64, value=127),
        mido.Message("note_on", note=60, time=480),
    ]
    mido.MidiFile(tracks=[mido.MidiTrack([*track, mido.MetaMessage("end_of_track", time=960)])]).save("a.mid")
    assert latentd("render --midi a.mid --chord Em2 -o a.flac")[0] == 0
    audio = soundfile.read("a.flac")[0]
    assert ears.onset(audio) == pytest.approx(24_000, abs=10)
    assert ears.chord(ears.after_onset(audio)) == "Em2"
    assert 1.5 < len(audio) / 48_000 < 5
    assert np.abs(audio[-100:]).max() < 1e-4


def test_encode_and_reconstruct_find_the_chord_at_any_rate(latentd, instrument):
    audio = (
        Instrument(instrument.model, 22_050, 1).render(chord="Dm3", gain=1, velocity=1)
        / instrument.model.card.output_gain
    )
    soundfile.write("take.aiff", np.pad(audio, ((5000, 0), (0, 0))), 22_050)
    (found,) = json.loads(latentd("encode take.aiff --json")[1])
    assert found["region"] == ears.chord(ears.after_onset(instrument.render(found["position"]))) == "Dm3"
    assert latentd("reconstruct take.aiff -o again")[0] == 0
    again, rate = soundfile.read("again/take.wav")
    assert ears.chord(ears.after_onset(again, rate), rate) == "Dm3"
    assert ears.level_db(again) == pytest.approx(ears.level_db(audio), abs=1.5)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("render -o b.wav", "say what to render"),
        ("render --at 0.5 -o b.wav", "2 numbers, each from 0 to 1"),
        ("render --at 0.5,7 -o b.wav", "2 numbers, each from 0 to 1"),
        ("render --at left -o b.wav", "as in 0.3,0.7"),
        ("render --at 0,0 --chord C2 -o b.wav", "only one place"),
        ("render --chord Am22 -o b.wav", "did you mean Am2?"),
        ("render --chord C2 --gain nan -o b.wav", "gain must be a number"),
        ("render --chord C2 -o b.txt", ".wav"),
        ("render --chord C2 -o junk.wav/b.wav", "not a writable folder"),
        ("render --midi junk.wav -o b.wav", "not a readable MIDI file"),
        ("render --model junk.wav --chord C2 -o b.wav", "damaged or is not a latentd model"),
        ("--model chord render -o b.wav", "put --model after `render`"),
        ("info chord", "did you mean chords?"),
        ("encode junk.wav", "cannot be read as audio"),
        ("encode absent.wav", "does not exist"),
        ("reconstruct junk.wav -o . --force", "its own reconstruction"),
        ("reconstruct junk.wav junk.wav -o out", "overwrite one another"),
        ("train empty -o m", "holds no recordings"),
        ("eval empty", "holds no recordings"),
        ("dataset chords -o set --soundfont junk.wav", "not a SoundFont"),
        ("--block-size 3", "--block-size"),
        ("--record a.mp3", "a.wav"),
        ("--osc-range 1,1", "two different numbers"),
        ("--divice hw:1", "--device"),
    ],
)
def test_a_mistake_gives_one_line_and_status_two(latentd, tmp_path, line, said):
    (tmp_path / "empty").mkdir()
    (tmp_path / "junk.wav").write_text("This is not what its name says.")
    status, out, error = latentd(line)
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert said in error
    assert {path.name for path in tmp_path.iterdir()} == {"empty", "junk.wav"}


def test_from_python(instrument):
    audio = instrument.render(chord="C3")
    assert (audio.shape, audio.dtype) == ((192_000, 2), np.float32)
    np.testing.assert_array_equal(instrument.render(chord="C3"), audio)
    assert instrument.encode((audio * 32_767).astype(np.int16), 48_000).region == "C3"
    with pytest.raises(UserError, match="did you mean snap"):
        instrument.render(snp=0)


def test_the_wheel_holds_the_model_and_no_module_called_train(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()
    assert {
        "latentd/model/bundled/chords.safetensors",
        "latentd/web/page/index.html",
        "latentd/patches/latentd.scd",
    } <= set(names)
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"latentd", "latentd_train"}
