"""Small files of music, made without the code under test."""

import itertools

import mido
import music21
import numpy as np

# (MIDI note, quarter notes)
ODE = [(note, 1) for note in (64, 64, 65, 67, 67, 65, 64, 62, 60, 60, 62, 64)] + [
    (62, 1.5),
    (60, 0.5),
    (60, 2),
]


def write_score(path, *parts, sharps=0, names=()):
    """Each part is in music21's tiny notation, or is a Part."""
    score = music21.stream.Score()
    for index, part in enumerate(parts):
        part = tiny(part, sharps) if isinstance(part, str) else part
        part.partName = names[index] if names else None
        score.insert(0, part)
    score.write("musicxml", path)
    return path


def tiny(text, sharps=0):
    part = music21.converter.parse(f"tinyNotation: {text}")
    part.measure(1).insert(0, music21.key.KeySignature(sharps))
    return part


def write_song(path, *tracks, bpm=120, names=()):
    """Each track is a list of (note, start, end) in quarter notes."""
    song = mido.MidiFile(ticks_per_beat=480)
    song.add_track().append(mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(bpm)))
    for index, notes in enumerate(tracks):
        track, before = song.add_track(names[index] if names else None), 0
        edges = [(end, 0, note) for note, _, end in notes] + [(start, 90, note) for note, start, _ in notes]
        for time, velocity, note in sorted(edges):
            track.append(
                mido.Message("note_on", note=note, velocity=velocity, time=round(480 * time) - before)
            )
            before = round(480 * time)
    song.save(path)
    return path


def in_turn(melody, start=0):
    starts = start + np.cumsum([0, *(length for _, length in melody)])
    return [(note, starts[index], starts[index + 1]) for index, (note, _) in enumerate(melody)]


def by_hand(notes, random, bpm=120, own_bpm=None):
    """With 30 ms of slop and keys that overlap or come up early. At its `own_bpm` the pace drifts too."""
    edges = np.array([start for _, start, _ in notes] + [notes[-1][2]], float)
    if own_bpm:
        pace = bpm / own_bpm * (1 + 0.1 * np.sin(edges[:-1] / 5 + random.uniform(0, 6)))
        edges = random.uniform(1, 3) + np.cumsum([0, *np.diff(edges) * pace])
    edges = np.maximum(edges + random.normal(0, 0.03 * bpm / 60, len(edges)), 0)
    lengths = np.diff(edges)
    ends = edges[1:] + np.minimum(lengths, 1) * random.uniform(-0.3, 0.2, len(notes))
    return [(note, edges[index], ends[index]) for index, (note, _, _) in enumerate(notes)]


def read_song(path):
    """For each track, (note, start, end) in quarter notes."""
    song, tracks = mido.MidiFile(path), []
    for track in song.tracks:
        tick, down, notes = 0, {}, []
        for message in track:
            tick += message.time
            if message.type == "note_on" and message.velocity:
                assert message.note not in down
                down[message.note] = tick / song.ticks_per_beat
            elif message.type in ("note_on", "note_off"):
                notes.append((message.note, down.pop(message.note), tick / song.ticks_per_beat))
        assert not down
        tracks += [sorted(notes, key=lambda note: note[1])] if notes else []
    return tracks


def read_score(score):
    """For each part of a music21 score, (note, start, end). Grace notes have no length and are left out."""
    tracks = []
    for part in score.parts:
        notes, holds = [], False
        tracks.append(notes)
        for each in (each for each in part.flatten().getElementsByClass("Note") if each.quarterLength):
            note, end = each.pitch.midi, float(each.offset + each.quarterLength)
            tied = holds and notes[-1][::2] == (note, float(each.offset))
            notes.append((note, notes.pop()[1] if tied else float(each.offset), end))
            holds = each.tie and each.tie.type != "stop"
    return tracks


def chords(tracks):
    """What sounds just after each note starts, with -1 for a rest."""
    times = sorted({start for notes in tracks for _, start, _ in notes})
    return np.array(
        [
            [([-1] + [n for n, start, end in notes if start <= time < end])[-1] for notes in tracks]
            for time in times
        ]
    )


def parallels(rows):
    """(row, upper voice, lower voice), for rows of four pitches."""
    return [
        (row, high, low)
        for row, (old, new) in enumerate(itertools.pairwise(rows), 1)
        for high in range(4)
        for low in range(high + 1, 4)
        if min(old[high], old[low], new[high], new[low]) >= 0
        and (new[high] - old[high]) * (new[low] - old[low]) > 0
        and abs(old[high] - old[low]) % 12 == abs(new[high] - new[low]) % 12 in (0, 7)
    ]
