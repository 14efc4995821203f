import mido
import numpy as np
import pytest
import soundfile

from latentd import UserError
from latentd.events import Kind
from latentd.inputs.audio_file import read_recording
from latentd.inputs.midi_file import read_midi_file


@pytest.fixture
def song(tmp_path):
    tempo = [mido.MetaMessage("set_tempo", tempo=250_000, time=480)]
    notes = [
        mido.Message("note_on", note=60, time=480),
        mido.Message("note_on", note=60, velocity=0, time=480),
    ]
    mido.MidiFile(tracks=[mido.MidiTrack(tempo), mido.MidiTrack(notes)]).save(tmp_path / "song.mid")
    return tmp_path / "song.mid"


def note_times(path, model):
    return [time_s for time_s, event in read_midi_file(path, model.pad) if event.kind == Kind.NOTE]


def test_tempo_changes_and_alien_chunks_are_followed(song, model):
    assert note_times(song, model) == pytest.approx([0.5, 0.75])
    whole = song.read_bytes()
    song.write_bytes(whole[:14] + b"Junk\0\0\0\3abc" + whole[14:] + b"\0\0")
    assert note_times(song, model) == pytest.approx([0.5, 0.75])


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda whole: b"", "cut short"),
        (lambda whole: whole[:-5], "cut short"),
        (lambda whole: b"RIFF" + whole[4:], "not a readable MIDI file"),
        (lambda whole: whole[:12] + b"\xe7\x28" + whole[14:], "SMPTE"),
        (lambda whole: whole + bytes(5 << 20), "over the limit of 4096 kB"),
    ],
)
def test_a_bad_midi_file_says_why(song, model, spoil, said):
    song.write_bytes(spoil(song.read_bytes()))
    with pytest.raises(UserError, match=said):
        read_midi_file(song, model.pad)


def test_an_endless_midi_file_is_refused(song, model):
    mido.MidiFile(tracks=[mido.MidiTrack([mido.Message("note_on", time=2**27)])]).save(song)
    with pytest.raises(UserError, match="hours, over the limit"):
        read_midi_file(song, model.pad)


@pytest.mark.parametrize(
    ("samples", "said"),
    [(np.zeros(8000), "silent"), (np.ones(5), "too short"), (np.full(8000, np.nan), "not finite")],
)
def test_a_recording_without_sound_says_why(tmp_path, samples, said):
    soundfile.write(tmp_path / "a.wav", samples, 8000, "FLOAT")
    with pytest.raises(UserError, match=said):
        read_recording(tmp_path / "a.wav")
