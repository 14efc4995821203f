"""Takes a recording apart into what the synthesiser can play: partials, noise bands and their envelopes."""

from typing import NamedTuple

import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.signal

from latentd.model import shape
from latentd.model.features import encoder_features, excerpt, from_onset, level_db
from latentd.model.pitch import Pitch
from latentd.model.shape import N_BANDS, N_PARTIALS
from latentd.parameters import MIDDLE_C
from latentd.synthesis.listener import heard_db
from latentd_train import harmonics
from latentd_train.envelopes import track_power
from latentd_train.harmonics import Partials

_PEAK_WINDOW_S = 0.7  # Resolves partials 4 Hz apart. Closer ones become one partial that beats.
_PEAK_WINDOW_CENTRES_S = (0.12, 0.3, 0.6, 1.0, 1.5)
_PEAK_SALIENCE_DB = 12.0  # Above the spectrum around it. Noise alone seldom gets there.
_DETAILED_SALIENCE_DB = 5.0  # Also takes the resonances in a hammer's thump. It would make a drum ring.
_TONAL_SHARE = 0.2  # Of the spectrum, in the top bins of its peaks. Pure sines have 0.29.
_KEY_UP_DROP_DB = 9.0  # Within 0.2 s, and faster than the note was already falling.
_SHORTEST_HOLD_S = 0.3  # An earlier end belongs to the sound: a staccato, or a gated drum.
_DAMPER_DB_PER_S = 150.0  # For a clip that was cut off while it still sounded.
_DIED_AWAY_DB = -50.0
_ONE_SHOT_S, _TRIMMED_DB = 2.0, -20.0
_PLATEAU_DB, _STEADY_DB_PER_S, _SHORTEST_SUSTAIN_S = -10.0, -1.2, 1.2
_SUSTAIN_DB_PER_S = 6.0  # The engine plays a rise as level, so the decoder's small errors cannot fade it.
_SILENT_DB = -120.0


class Analysis(NamedTuple):
    features: np.ndarray  # [N_FEATURES] for the encoder
    level_db: float
    peak: float
    hold_s: float
    note: float  # The pitch that it was played at. Frequencies and bands are moved from there to middle C.
    hz: np.ndarray  # [partial], at most N_PARTIALS
    numbers: np.ndarray  # [partial] which harmonic it is, or 0
    table: np.ndarray  # [N_ROWS, partial + band]; held levels are relative to level_db
    heard_db: np.ndarray  # [time, mel band] of the recording; empty unless the analysis is detailed


def analyse(
    samples: np.ndarray, sample_rate: int, pitch: Pitch | None = None, detailed: bool = False
) -> Analysis:
    sound = from_onset(samples).astype(np.float32)
    level = level_db(sound, sample_rate)
    peak = float(np.abs(sound).max())
    sound = sound / np.float32(10 ** (level / 20))
    contour_s, contour_db = _contour(sound, sample_rate)
    sustained_s = _sustained_until(contour_s, contour_db)
    key_up_s = _find_key_up(contour_s, contour_db, sustained_s)
    hold_s = key_up_s or len(sound) / sample_rate
    power, bin_hz = _long_spectrum(sound[: round(hold_s * sample_rate)], sample_rate)
    partials = _find_partials(power, bin_hz, _PEAK_SALIENCE_DB)
    if detailed and partials.strength.sum() > _TONAL_SHARE * power.sum():
        partials = _find_partials(power, bin_hz, _DETAILED_SALIENCE_DB)
    if pitch:
        partials = harmonics.number_partials(partials, power, bin_hz, pitch)
    hz = harmonics.hz_at_middle_c(partials, pitch) if pitch else partials.hz

    held_s = shape.KNOT_TIMES_S[: max(2, np.searchsorted(shape.KNOT_TIMES_S, hold_s - 0.06))]
    around_key_up_s = hold_s + np.r_[-0.06, shape.RELEASE_TIMES_S] if key_up_s else np.empty(0)
    times_s = np.r_[held_s, around_key_up_s]
    apart_s = np.r_[2 * held_s, [0.128, 0.032, 0.064, 0.128, 0.128, 0.128, 0.128][: len(around_key_up_s)]]
    levels = 10 * np.log10(
        track_power(sound, sample_rate, partials, times_s, apart_s) + 10 ** (_SILENT_DB / 10)
    )

    table = np.zeros((shape.N_ROWS, len(hz) + N_BANDS), np.float32)
    held = levels[: len(held_s)]
    table[shape.TAIL_ROW] = _tail_slopes(held_s, held)
    beyond_s = shape.KNOT_TIMES_S[len(held_s) :, None] - held_s[-1]
    table[shape.HELD_ROWS] = np.concatenate([held, held[-1] + beyond_s * table[shape.TAIL_ROW]])
    if sustained_s:
        _sustain(table, held_s)
    if key_up_s:
        recorded = around_key_up_s[1:] < len(sound) / sample_rate - 0.03
        table[shape.RELEASE_ROWS] = _release(levels[len(held_s) :], recorded)
    elif not _is_one_shot(contour_s, contour_db, bool(pitch)):
        table[shape.RELEASE_ROWS] = -_DAMPER_DB_PER_S * shape.RELEASE_TIMES_S[:, None]
    if pitch:
        table[:, len(hz) :] = harmonics.bands_at_middle_c(table[:, len(hz) :], pitch)
    heard, note = excerpt(samples, sample_rate), pitch.note if pitch else float(MIDDLE_C)
    spectrogram = (heard_db(heard) if detailed else np.empty((0, 0))).astype(np.float16)
    numbers = partials.numbers.astype(np.int32)
    return Analysis(encoder_features(heard), level, peak, hold_s, note, hz, numbers, table, spectrogram)


def with_less_stretch(clip: Analysis, most_cents: float) -> Analysis:
    """Draws a stiff string's harmonics in, until they make a tuner read at most `most_cents` sharp."""
    exact_hz = np.where(clip.numbers > 0, harmonics.MIDDLE_C_HZ * clip.numbers, clip.hz)
    power = np.mean(10 ** (clip.table[shape.HELD_ROWS, : len(clip.hz)] / 10), axis=0)
    cents = np.average(1200 * np.log2(clip.hz / exact_hz), weights=power * clip.numbers**2 + 1e-30)
    if cents <= most_cents:
        return clip
    return clip._replace(hz=exact_hz * (clip.hz / exact_hz) ** (most_cents / cents))


def _contour(sound: np.ndarray, sample_rate: int) -> tuple[np.ndarray, np.ndarray]:
    """The level every 5 ms, smoothed over the beats between a chord's notes."""
    hop = sample_rate // 200
    power = np.square(np.pad(sound, (0, -len(sound) % hop))).reshape(-1, hop).mean(axis=1)
    power = scipy.ndimage.gaussian_filter1d(power, 3.0, mode="nearest")
    return (np.arange(len(power)) + 0.5) * hop / sample_rate, 10 * np.log10(power + 1e-14)


def _is_one_shot(times_s: np.ndarray, contour_db: np.ndarray, is_note: bool) -> bool:
    """Whether it is to ring out after the key comes up. Sample packs trim their hits before the very end."""
    if times_s[contour_db > _DIED_AWAY_DB].max(initial=0) < _ONE_SHOT_S:
        return contour_db[-1] < _TRIMMED_DB
    return contour_db[-1] < _DIED_AWAY_DB and not is_note  # A keyboard player expects a damper.


def _sustained_until(times_s: np.ndarray, contour_db: np.ndarray) -> float | None:
    """When a blown, bowed or sung note ends. None for a sound that dies away by itself."""
    loud = (times_s > 0.4) & (times_s <= times_s[contour_db > _PLATEAU_DB].max(initial=0))
    if not loud.any() or times_s[loud][-1] < _SHORTEST_SUSTAIN_S or np.median(contour_db[loud]) < _PLATEAU_DB:
        return None
    steady = loud & (times_s < times_s[loud][-1] - 0.3)
    is_struck = contour_db[times_s < 0.06].max() > -3  # A bow's level may wander more.
    if np.polyfit(times_s[steady], contour_db[steady], 1)[0] < _STEADY_DB_PER_S * (1 if is_struck else 2):
        return None
    return float(
        times_s[loud & (contour_db > np.median(contour_db[steady]) - 2)].max(initial=times_s[steady][-1])
    )


def _sustain(table: np.ndarray, held_s: np.ndarray) -> None:
    """Each column settles at its mean level by the last knot, and stays there."""
    rows = table[shape.HELD_ROWS]
    mean_db = 10 * np.log10(np.mean(10 ** (rows[: len(held_s)][held_s > held_s[-1] / 4] / 10), axis=0))
    settled = np.clip((shape.KNOT_TIMES_S - held_s[-1]) / 0.4 + 1, 0, 1)[:, None]
    rows += (mean_db - rows) * settled
    table[shape.TAIL_ROW] = _SUSTAIN_DB_PER_S


def _find_key_up(times_s: np.ndarray, contour_db: np.ndarray, sustained_s: float | None) -> float | None:
    """The knee before the most sudden fall, if there is one."""
    if sustained_s:
        falls = contour_db[times_s > sustained_s - 0.01].min() < 2 * _PLATEAU_DB
        return sustained_s - 0.02 if falls and sustained_s < times_s[-1] - 0.1 else None
    reach = 40
    if len(contour_db) < 4 * reach:
        return None
    fall = contour_db[:-reach] - contour_db[reach:]
    sudden = fall[reach:] - 2 * np.maximum(fall[:-reach], 0)
    sudden[contour_db[reach:-reach] < _DIED_AWAY_DB] = 0
    if sudden.max() < _KEY_UP_DROP_DB:
        return None
    steepest = int(sudden.argmax())
    start = reach + steepest - int(np.argmax(sudden[steepest::-1] < 0.6 * sudden.max()))
    before = np.median(contour_db[start - reach // 2 : start + 1])
    # Follow the fall back from where it is 6 dB and 3 dB down.
    down_6 = start + np.argmax(contour_db[start:] < before - 6)
    down_3 = down_6 - np.argmax(contour_db[down_6::-1] >= before - 3)
    key_up_s = float(times_s[down_3] - min(times_s[down_6] - times_s[down_3], 0.03) - 0.01)
    # A high note drops as suddenly at first, but then rings on.
    rings_on = key_up_s < 1 and contour_db[times_s > key_up_s + 0.6].max(initial=-np.inf) > before - 35
    return None if rings_on or key_up_s < _SHORTEST_HOLD_S else key_up_s


def _long_spectrum(sound: np.ndarray, sample_rate: int) -> tuple[np.ndarray, float]:
    """Squared amplitudes, and the hertz from one to the next."""
    size = round(_PEAK_WINDOW_S * sample_rate)
    n_fft = scipy.fft.next_fast_len(2 * size, real=True)
    window = scipy.signal.get_window("blackman", size).astype(np.float32)
    padded = np.pad(sound, (size // 2, size + round(_PEAK_WINDOW_CENTRES_S[-1] * sample_rate)))
    frames = np.stack([padded[round(at * sample_rate) :][:size] for at in _PEAK_WINDOW_CENTRES_S])
    power = np.abs(scipy.fft.rfft(frames * window, n_fft) * (2 / window.sum())) ** 2
    # The first window holds the attack, which smears peaks; it counts only for those that die young.
    return np.array([0.05, 0.4, 0.25, 0.15, 0.15], np.float32) @ power + 1e-14, sample_rate / n_fft


def _find_partials(power: np.ndarray, bin_hz: float, salience_db: float) -> Partials:
    """The strongest lasting peaks."""
    spectrum_db = 10 * np.log10(power)
    stride = 4
    ground_db = scipy.ndimage.percentile_filter(spectrum_db[::stride], 30, round(70 / bin_hz / stride))
    ground_db = np.repeat(ground_db, stride)[: len(spectrum_db)]
    height = np.maximum(ground_db + salience_db, shape.FLOOR_DB - 6)
    bins, _ = scipy.signal.find_peaks(spectrum_db, height=height, distance=4 / bin_hz, prominence=3, wlen=65)
    bins = bins[(bins * bin_hz > shape.LOWEST_HZ) & (bins * bin_hz < 20_000)]
    bins = np.sort(bins[np.argsort(-spectrum_db[bins])[:N_PARTIALS]])
    below, top, above = (spectrum_db[bins + side] for side in (-1, 0, 1))
    between = 0.5 * (below - above) / np.minimum(below - 2 * top + above, -1e-6)
    return Partials((bins + between) * bin_hz, power[bins], *np.zeros((2, len(bins))))


def _tail_slopes(times_s: np.ndarray, levels_db: np.ndarray) -> np.ndarray:
    """dB a second at which each column goes on once the recording has no more to say."""
    late = times_s >= times_s[-1] / 3
    if late.sum() < 3:
        return np.full(levels_db.shape[1], -_DAMPER_DB_PER_S)
    total_db = 10 * np.log10(np.sum(10 ** (levels_db[late] / 10), axis=1))
    slopes = np.polyfit(times_s[late], np.c_[total_db, levels_db[late]], 1)[0]
    # A slow beat can look like a swell, but nothing outlasts the sound as a whole by much.
    steepest = np.clip(1.5 * slopes[0], -2 * _DAMPER_DB_PER_S, -60)
    return np.clip(slopes[1:], steepest, np.clip(0.7 * slopes[0], steepest, 0))


def _release(levels_db: np.ndarray, recorded: np.ndarray) -> np.ndarray:
    """The fall of each column from just before the key came up. Where the clip ends first, it goes on."""
    fall = np.minimum(levels_db[1:] - levels_db[0], 0)
    steps_s = np.diff(shape.RELEASE_TIMES_S, prepend=0)
    for knot, step_s in enumerate(steps_s):
        earlier = fall[knot - 1] if knot else 0
        if not recorded[knot]:
            fall[knot] = earlier - 30 * step_s
    # The last slope lasts for ever, so it must fall even where it measured only the noise floor.
    fall[-1] = np.minimum(fall[-1], fall[-2] - 20 * steps_s[-1])
    return np.maximum(fall, -90)
