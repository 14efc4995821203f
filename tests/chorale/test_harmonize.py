import zipfile
from pathlib import Path

import mido
import music21
import numpy as np
import pytest
import soundfile

from latentd.chorale.music.frames import RANGES
from latentd.chorale.notation.reading import read_tune
from latentd.cli import offline
from tests.chorale import tunes
from tests.support import ears

ODE = tunes.in_turn(tunes.ODE)


def parse(path):
    return music21.converter.parse(path, forceSource=True)


def check_setting(tracks, tonic, written=(1, 2, 3)):
    chords = tunes.chords(tracks)
    assert not tunes.parallels(chords)
    for voice in written:
        assert all(RANGES[voice, 0] <= note <= RANGES[voice, 1] for note, _, _ in tracks[voice])
    degrees = (chords - tonic) % 12
    dominant = degrees[degrees[:, 3] != 0][-1]
    assert (dominant[3], degrees[-1, 3]) == (7, 0)
    assert 11 in dominant
    assert set(degrees[-1]) - {7} in ({0, 3}, {0, 4})


def metas(path, kind):
    return [message for track in mido.MidiFile(path).tracks for message in track if message.type == kind]


@pytest.mark.parametrize("semitones", [0, 6, 22])
def test_a_tune_is_answered_in_its_own_key_octave_and_tempo(chorale, semitones):
    tune = [(note + semitones, start, end) for note, start, end in ODE]
    tunes.write_song("a.mid", tune, bpm=100)
    said = chorale("harmonize a.mid -o b.mid")
    tracks = tunes.read_song("b.mid")
    assert (tracks[0], len(mido.MidiFile("b.mid").tracks)) == (tune, 4)
    check_setting(tracks, semitones % 12)
    assert [meta.tempo for meta in metas("b.mid", "set_tempo")] == [600_000]
    assert "--key" in said


@pytest.mark.parametrize(("semitones", "voice", "name"), [(-7, 2, "tenor"), (-19, 3, "bass")])
def test_a_low_tune_gets_its_voices_round_it(chorale, semitones, voice, name):
    tune = [(note + semitones, start, end) for note, start, end in ODE[-7:]]
    tunes.write_song("a.mid", tune)
    assert f"it is the {name}" in chorale("harmonize a.mid -o b.mid")
    tracks = tunes.read_song("b.mid")
    assert tracks[voice] == tune
    assert (np.diff(tunes.chords(tracks)) <= 0).all()
    assert "sounds among the voices" in chorale("harmonize a.mid -o c.mid --voice soprano")
    assert tunes.read_song("c.mid")[0] == tune


def test_a_score_keeps_its_pickup_triplets_rests_spelling_and_words(chorale):
    part = tunes.tiny("3/4 r2 d4 g4 trip{b8 a#8 b8} d'4 c'2 r4 b4 c'-4 a4 g2.", sharps=1)
    part.measure(1).remove(part.measure(1).notesAndRests[0], shiftOffsets=True)
    part.measure(1).padAsAnacrusis()
    for measure in part.getElementsByClass("Measure")[1:]:
        measure.offset -= 2
    words = ["<Grüß>", "& 神"]
    for verse, word in enumerate(words, 1):
        part.flatten().notes[0].addLyric(word, verse)
    tunes.write_score("a.xml", part)
    chorale("harmonize a.xml -o b.musicxml")
    before, after = parse("a.xml"), parse("b.musicxml")

    def written(score):
        return [
            (n.offset, n.fullName, [each.text for each in n.lyrics]) for n in score.parts[0].flatten().notes
        ]

    assert written(after) == written(before)
    assert written(after)[0][2] == words
    tracks = tunes.read_score(after)
    check_setting(tracks, 7)
    for staff, notes in zip(after.parts, tracks, strict=True):
        assert [bar.quarterLength for bar in staff.getElementsByClass("Measure")] == [1, 3, 3, 3, 3]
        assert staff.flatten().keySignature.sharps == 1
        assert not any(start == 2.5 or start < 7 and end > 6 for _, start, end in notes)  # noqa: RUF021


def test_a_tune_that_dips_under_middle_c_stays_on_top(chorale):
    tunes.write_score("a.xml", "4/4 G4 c B c d4 e d B c1")
    chorale("harmonize a.xml -o b.mid")
    assert (np.diff(tunes.chords(tunes.read_song("b.mid"))) <= 0).all()


def test_six_eight_moves_in_eighths(chorale):
    tunes.write_score("a.xml", "6/8 a4 c'8 d'4 e'8 f'8. e'16 d'8 b4 g#8 a2.")
    assert "A minor" in chorale("harmonize a.xml -o b.mid")
    tracks = tunes.read_song("b.mid")
    check_setting(tracks, 9)
    assert [(meta.numerator, meta.denominator) for meta in metas("b.mid", "time_signature")] == [(6, 8)]
    starts = {start for notes in tracks[1:] for _, start, _ in notes}
    assert {0, 1.5, 3, 4.5, 6} <= starts <= {3.75, *np.arange(0, 9, 0.5)}


@pytest.mark.parametrize("opening", ["c4 d e f", "f4 e d c", "a4 g f e"])
def test_repeats_are_written_as_signs_and_played_out_without_parallels(chorale, opening):
    part = tunes.tiny(f"4/4 {opening} g2 e2 e2 d2 c1")
    part.measure(2).rightBarline = music21.bar.Repeat("end")
    part.insert(0, music21.spanner.RepeatBracket(part.measure(2), number=1))
    part.insert(0, music21.spanner.RepeatBracket(part.measure(3), number=2))
    tunes.write_score("a.xml", part)
    chorale("harmonize a.xml -o b.mid")
    chorale("harmonize a.xml -o b.xml")
    assert tunes.read_song("b.mid") == tunes.read_score(parse("b.xml").expandRepeats())
    assert tunes.read_song("b.mid")[0][-1] == (60, 16, 20)
    check_setting(tunes.read_song("b.mid"), 0)


def test_da_capo_goes_back_as_far_as_fine(chorale):
    part = tunes.tiny("2/4 d4 c e4 g")
    part.measure(1).append(music21.repeat.Fine())
    part.measure(2).append(music21.repeat.DaCapoAlFine())
    tunes.write_score("a.xml", part)
    chorale("harmonize a.xml -o b.mid")
    assert [note for note, _, _ in tunes.read_song("b.mid")[0]] == [62, 60, 64, 67, 62, 60]


@pytest.mark.parametrize("own_bpm", [None, 83])
def test_a_tune_played_by_hand_keeps_its_timing_and_is_written_plainly(chorale, own_bpm):
    played = tunes.by_hand(ODE, np.random.default_rng(1), own_bpm=own_bpm)
    played = [
        (note, start, min([end] + [later for same, later, _ in played if same == note and later > start]))
        for note, start, end in played
    ]
    tunes.write_song("a.mid", played)
    assert ("ignores the file's beat" in chorale("harmonize a.mid -o b.mid")) == bool(own_bpm)
    melody, *others = tunes.read_song("b.mid")
    assert melody == tunes.read_song("a.mid")[0]
    beats = {start for _, start, _ in melody}
    assert all(len(beats & {start for _, start, _ in notes}) > 8 for notes in others)
    chorale("harmonize a.mid -o b.xml")
    assert tunes.read_score(parse("b.xml"))[0] == ODE


@pytest.mark.parametrize(
    "left_hand",
    [
        [(48 + (0, 7, 4, 7)[step % 4], step / 4, (step + 1) / 4) for step in range(64)],
        [(key, beat + 0.5, beat + 0.9) for beat in range(16) for key in (48, 52, 55)],
        [(key - down, start, end - 0.3) for key, start, end in ODE for down in (5, 8)],
    ],
    ids=["broken chords", "off the beat", "block chords"],
)
def test_the_left_hand_stays_out_of_the_melody(tmp_path, left_hand):
    detached = [(key, start, end - 0.3) for key, start, end in ODE]
    melody = read_tune(tunes.write_song(tmp_path / "a.mid", detached + left_hand)).piece.lines[0]
    assert [(note.pitch, note.start) for note in melody] == [note[:2] for note in ODE]


ROUND = [60, 62, 64, 60, 64, 65, 67, 67, 69, 67, 65, 64, 60, 55, 60, 60] * 2
SCALE = [60, 62, 64, 65, 67, 69, 71, 72, 74, 76, 77, 79]


@pytest.mark.parametrize(
    ("keys", "beats_held", "left_hand"),
    [(ROUND, 0.9, [(key, bar, bar + 4) for bar in range(0, 32, 4) for key in (48, 52)]), (SCALE, 2.2, [])],
    ids=["a dip over a held chord", "a line that is left to ring"],
)
def test_no_note_of_the_melody_is_taken_for_the_left_hand(tmp_path, keys, beats_held, left_hand):
    played = [(key, beat, beat + beats_held) for beat, key in enumerate(keys)]
    melody = read_tune(tunes.write_song(tmp_path / "a.mid", played + left_hand)).piece.lines[0]
    assert [note.pitch for note in melody] == keys


def test_of_four_tracks_the_one_named_melody_is_kept(tmp_path):
    tracks = [[(key, 0, 1)] for key in (84, 67, 60, 36)]
    path = tunes.write_song(tmp_path / "a.mid", *tracks, names=("Strings", "Melody", "Piano", "Bass"))
    assert read_tune(path).kept[0].name == "Melody"


def test_an_ornament_shorter_than_a_frame_makes_no_parallels(chorale):
    pairs = (("a", "b"), ("a", "g"), ("a", "g"), ("f#", "g"), ("a", "b"))
    tunes.write_score(
        "a.xml", f"2/4 b4 {' '.join(f'{short}64 {long}32.~ {long}8.' for short, long in pairs)} a4 g4"
    )
    chorale("harmonize a.xml -o b.mid --key G")
    assert not tunes.parallels(tunes.chords(tunes.read_song("b.mid")))


def test_a_metre_that_midi_lacks_is_written_as_near_as_it_can_be(chorale):
    tunes.write_score("a.xml", "2/4 d4 c4")
    Path("a.xml").write_text(Path("a.xml").read_text().replace("<beat-type>4", "<beat-type>3"))
    chorale("harmonize a.xml -o b.mid")
    chorale("encode a.xml -o a.txt")
    chorale("decode a.txt -o a.mid")
    assert tunes.read_song("a.mid")[0] == tunes.read_song("b.mid")[0]


def test_a_bar_that_is_too_long_comes_back_as_it_was(chorale):
    tunes.write_score("a.xml", "3/4 e4 d2 d4 e d c2.")
    Path("a.xml").write_text(Path("a.xml").read_text().replace("<beats>3", "<beats>2"))
    chorale("harmonize a.xml -o b.xml")
    tracks = tunes.read_score(parse("b.xml"))
    assert tracks[0] == tunes.in_turn([(64, 1), (62, 2), (62, 1), (64, 1), (62, 1), (60, 3)])
    assert {notes[-1][2] for notes in tracks} == {9}


def test_a_tune_is_never_replaced_by_its_setting(chorale):
    tunes.write_song("a.mid", ODE)
    assert "is an input" in chorale("harmonize a.mid -o . --force", status=2)


def test_given_voices_are_kept_and_their_parallels_reported(chorale):
    soprano, bass = "4/4 e4 f g e g4 a f d c1", "4/4 C4 FF C C C4 D D GG C1"
    tunes.write_score("a.xml", soprano, bass, names=("Soprano", "Bass"))
    said = chorale("harmonize a.xml -o b.mid")
    tracks = tunes.read_song("b.mid")
    assert tracks[::3] == tunes.read_score(parse("a.xml"))
    assert [found[1:] for found in tunes.parallels(tunes.chords(tracks))] == [(0, 3)]
    assert "bar 2: the given voices force parallel fifths between soprano and bass" in said


def test_a_track_can_be_any_voice(chorale):
    bass = tunes.in_turn([(48, 1), (53, 1), (50, 1), (55, 1), (48, 4)])
    tunes.write_song("a.mid", bass, ODE, names=("Cello", "Flute"))
    assert "kept track 2 as the soprano; --track and --voice choose among 1 'Cello'" in chorale(
        "harmonize a.mid -o b.mid"
    )
    chorale("harmonize a.mid -o c.mid --track 1 --voice bass")
    tracks = tunes.read_song("c.mid")
    assert tracks[3] == bass
    check_setting(tracks, 0, written=(0, 1, 2))
    assert "it has 1 'Cello', 2 'Flute'" in chorale("harmonize a.mid -o d.mid --track 3", status=2)


def test_only_the_masked_stretch_of_a_text_is_rewritten(chorale):
    chorale("compose -o a.txt --bars 2 --seed 1")
    lines = Path("a.txt").read_text().splitlines()
    altos = [index - 3 for index, line in enumerate(lines) if line == "|||"][8:16]
    Path("b.txt").write_text("\n".join("(mask)" if at in altos else line for at, line in enumerate(lines)))
    chorale("harmonize b.txt -o c.txt")
    filled = Path("c.txt").read_text().splitlines()
    assert {at for at, line in enumerate(filled) if line != lines[at]} <= set(altos)
    assert all(filled[at][1:3].isdigit() for at in altos)


def test_a_mood_changes_the_mode_and_the_tempo(chorale):
    part = tunes.tiny("4/4 c4 e g a g4 a b c' b4 a e d c1")
    part.measure(4).insert(0, music21.note.Note("E").getGrace())
    part.measure(1).insert(0, music21.harmony.ChordSymbol("C"))
    tunes.write_score("a.xml", part)
    chorale("harmonize a.xml -o b.xml --mood sad")
    score = parse("b.xml")
    names = " ".join(note.pitches[0].name for note in score.parts[0].flatten().notes)
    assert names == "C E- G A- G A B C B- A- E- D E- C"
    assert [part.flatten().keySignature.sharps for part in score.parts] == [-3] * 4
    assert score.flatten()[music21.tempo.MetronomeMark][0].number == 54
    check_setting(tunes.read_score(score), 0)


def test_a_temperature_gives_another_setting_for_each_seed(chorale):
    tunes.write_song("a.mid", ODE)
    for name, seed in (("b", 1), ("c", 1), ("d", 2)):
        chorale(f"harmonize a.mid -o {name}.mid --temperature 1 --seed {seed}")
    assert tunes.read_song("b.mid") == tunes.read_song("c.mid") != tunes.read_song("d.mid")
    check_setting(tunes.read_song("d.mid"), 0)


def test_several_files_go_to_a_folder_past_a_bad_one(chorale):
    tunes.write_song("a.mid", ODE[-3:])
    tunes.write_score("c.xml", "2/4 d4 c4")
    Path("b.mid").write_bytes(b"MThd")
    assert "1 of 3 files failed" in chorale("harmonize a.mid b.mid c.xml -o out", status=2)
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.mid", "c.xml"]
    assert "pass --force" in chorale("harmonize a.mid c.xml -o out", status=2)
    assert "give -o DIR" in chorale("harmonize a.mid c.xml -o one.mid", status=2)


def test_audio_is_played_by_the_instrument(chorale, instrument, monkeypatch):
    asked = []
    monkeypatch.setattr(offline, "load_instrument", lambda name: asked.append(name) or instrument)
    tunes.write_song("a.mid", [(60, 1, 3)])
    chorale("harmonize a.mid -o b.wav")
    audio, rate = soundfile.read("b.wav")
    assert asked == ["keys"]
    assert ears.onset(audio) / rate == pytest.approx(0.5, abs=0.02)


def test_files_past_their_limits_are_refused(chorale):
    with zipfile.ZipFile("bomb.mxl", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("META-INF/container.xml", '<container><rootfile full-path="a.xml"/></container>')
        archive.writestr("a.xml", " " * (5 << 20))
    Path("many.xml").write_text(f"<score-partwise>{'<note/>' * 10_001}</score-partwise>")
    Path("big.mid").write_bytes(bytes(1 << 20))
    tunes.write_song("long.mid", [(60, 0, 5000)])
    Path("slow.xml").write_text("<score-partwise><beats>99999999</beats></score-partwise>")
    for name in ("slow.xml", "bomb.mxl", "many.xml", "big.mid", "long.mid"):
        assert "over the limit of" in chorale(f"harmonize {name} -o b.mid", status=2)


@pytest.mark.parametrize(("key", "tonic", "metre", "beats"), [("F#m", 6, "4/4", 4), ("Eb", 3, "3/4", 3)])
def test_compose_has_the_length_key_and_metre_asked_for(chorale, key, tonic, metre, beats):
    for name, seed in (("a", 5), ("b", 5), ("c", 6)):
        chorale(f"compose -o {name}.mid --bars 7 --key {key} --metre {metre} --seed {seed} --tempo 60")
    tracks = tunes.read_song("a.mid")
    assert tracks == tunes.read_song("b.mid") != tunes.read_song("c.mid")
    assert {notes[-1][2] - notes[0][1] for notes in tracks} == {7 * beats}
    assert [meta.key for meta in metas("a.mid", "key_signature")] == [key]
    assert [meta.numerator for meta in metas("a.mid", "time_signature")] == [beats]
    check_setting(tracks, tonic, written=range(4))
