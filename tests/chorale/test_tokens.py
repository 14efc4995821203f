from pathlib import Path

import music21
import pytest

from latentd.chorale.music.keys import Key
from tests.chorale import tunes

SATB = ("Soprano", "Alto", "Tenor", "Bass")


def test_the_text_has_unisons_ties_rests_fermatas_and_the_last_frame(chorale):
    parts = [
        tunes.tiny(f"1/8 {notes}", sharps=2) for notes in ("f#16 d16", "d16~ d16", "r16 F#16", "D16 D16")
    ]
    parts[0].flatten().notes[-1].expressions.append(music21.expressions.Fermata())
    tunes.write_score("a.xml", *parts, names=SATB)
    assert "heard D major" in chorale("encode a.xml -o a.txt")
    assert Path("a.txt").read_text().splitlines() == [
        *("START", "KEY D major", "TEMPO 72", "METRE 1/8"),
        *("(64, False)", "(60, False)", "(rest)", "(48, False)", "|||"),
        *("(.)", "(60, False)", "(60, True)", "(52, False)", "(48, False)", "|||"),
        "END",
    ]
    chorale("encode a.xml -o b.txt --mask alto --mask tenor")
    assert Path("b.txt").read_text().splitlines()[4:8] == ["(64, False)", "(mask)", "(mask)", "(48, False)"]


@pytest.mark.parametrize(("name", "grid"), [("bwv66.6", 16), ("bwv362", 16), ("bwv36.4-2", 32)])
def test_a_chorale_comes_back_in_its_own_key_and_metre(chorale, name, grid):
    path = music21.corpus.getWork(f"bach/{name}.mxl")
    assert "dropped" not in chorale(f"encode '{path}' -o a.txt --grid {grid}")
    chorale("decode a.txt -o a.mxl")
    original, back = (music21.converter.parse(each, forceSource=True) for each in (path, "a.mxl"))
    assert tunes.read_score(back) == tunes.read_score(original)

    def signs(score):
        flat = score.parts[0].flatten()
        return [(n.offset, n.beat, len(n.expressions)) for n in flat.notes if n.expressions or n.beat == 1]

    assert signs(back) == signs(original)
    chorale("decode a.txt -o a.mid")
    chorale(f"encode a.mid -o b.txt --grid {grid}")
    assert Path("b.txt").read_text() == Path("a.txt").read_text()


def test_notes_off_the_grid_are_counted(chorale):
    tunes.write_score("a.xml", "2/4 c32 d32 e8. trip{e8 d c}")
    for said in (chorale("encode a.xml -o a.txt"), chorale("harmonize a.xml -o b.txt")):
        assert "dropped 1 notes" in said
        assert "notes to the nearest frame" in said


@pytest.mark.parametrize("mode", ["major", "minor"])
def test_every_key_goes_to_the_white_notes_by_the_shortest_way(mode):
    for name in (letter + sign for letter in "ABCDEFG" for sign in ("", "#", "b")):
        key, tonic = Key.parse(f"{name} {mode}"), music21.pitch.Pitch(name.replace("b", "-")).pitchClass
        assert (key.tonic, Key.parse(str(key))) == (tonic, key)
        assert (tonic + key.to_natural) % 12 == (9 if mode == "minor" else 0)
        assert max(abs(key.to_natural), abs(key.sharps) - 1) <= 6


def test_the_originals_own_text_is_read(chorale):
    frame = "(69, {0})\r\n(64, {0})\r\n(60, {0})\r\n(45, {0})\r\n|||\r\n"
    Path("a.txt").write_text("START\r\n" + frame.format(False) + 3 * frame.format(True) + "END")
    chorale("decode a.txt -o a.mid")
    assert tunes.read_song("a.mid") == [[(note, 0, 1)] for note in (69, 64, 60, 45)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("START\nprint('run')\nEND", "line 2: \"print('run')\" is not a token"),
        ("START\n" + "(60, False)\n" * 5, "line 6: a frame holds at most four notes"),
        ("START\n(60, False)\n|||", "needs START, at least one frame, and END"),
        ("START\n(200, False)\n|||\nEND", "outside MIDI's 0 to 127"),
        ("START\nKEY H\nEND", "line 2: 'H' is not a key"),
        ("START\n(mask)\n|||\nEND", "only rests and masks"),
        ("START\n" + "|||\n" * 9000, "over the limit of 8192 frames"),
    ],
    ids=range(7),
)
def test_bad_text_is_refused_in_one_line(chorale, text, words):
    Path("a.txt").write_text(text)
    said = chorale("decode a.txt -o a.mid", status=2)
    assert words in said
    assert said.count("\n") == 1
    assert not Path("a.mid").exists()
