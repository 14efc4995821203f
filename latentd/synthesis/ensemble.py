"""Both kinds of voice behind one set of spans, so that one engine plays every model."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np

from latentd.model.file import Model
from latentd.model.library import load_model
from latentd.model.paper.codec import decode
from latentd.synthesis.buffer_synth import BufferSynth
from latentd.synthesis.buffers import Buffers, DecodedAtOnce
from latentd.synthesis.controls import SEGMENT_FRAMES
from latentd.synthesis.step import Constants
from latentd.synthesis.synth import Rendered, Synth

Prepared = list[Constants] | Buffers  # A model, ready to be played

_MODAL, _PAPER = 0, 1
_KINDS = np.array([[_MODAL], [_PAPER]])
_CROSSFADE_S = 0.05


def modal_or_spare(model: Model) -> Model:
    """What to compile the modal step with. Doing so later, at a change of model, would make blocks late."""
    return model if model.card.arch == "modal" else load_model("chords")


class Ensemble:
    """Has the interface of `Synth`, and is no more than one until a paper model is played.

    A voice stays with the kind that struck it until its sound is changed. Then, if it is still held, it
    fades out there and starts again in the other kind.
    """

    def __init__(
        self, model: Model, sample_rate: int, n_rows: int, max_spans: int, devices: Sequence[jax.Device]
    ) -> None:
        self.modal = Synth(modal_or_spare(model), sample_rate, n_rows, max_spans, devices)
        self.spans, self.platform = self.modal.spans, self.modal.platform
        self._paper = BufferSynth(sample_rate, n_rows, max_spans)
        self._fade_frames = _CROSSFADE_S * sample_rate
        self._kind, self._only_modal, self._last_index = _MODAL, True, 0
        if model.card.arch == "paper" and devices:
            self.take_up(self.upload(model))

    def upload(self, model: Model) -> Prepared:
        """Slow. A paper model from here decodes within the block, which will do only offline."""
        if model.card.arch == "modal":
            return self.modal.upload(model)
        return DecodedAtOnce(partial(decode, model.decoder))

    def take_up(self, prepared: Prepared) -> None:
        """Call between blocks."""
        if isinstance(prepared, list):
            self.modal.constants, self._kind = prepared, _MODAL
            return
        self._paper.constants, self._kind = prepared, _PAPER
        if self._only_modal:
            self._only_modal = False
            last = self.spans[self._last_index].copy()
            self._serials, self._wanted_entries = last["voices"]["serial"], last["voices"]["entry"]
            self._modal_sounds = last["sounds"]
            self._kinds = np.full(len(self._serials), _MODAL)  # [row]
            self._entries = np.stack([self._wanted_entries] * 2)  # [kind, row]
            self._shares = (self._kinds == _KINDS).astype(np.float32)  # [kind, row] Under 0, it is silent.
            self._was_busy = True

    def start(self, n_spans: int) -> Callable[[], Rendered]:
        if self._only_modal:
            self._last_index = n_spans - 1
            return self.modal.start(n_spans)
        words = self.spans.view(np.uint32)
        given = words.copy()
        busy, owners = np.zeros(2, bool), []
        for index in range(n_spans):
            busy |= self._share_out(index)
            owners.append(self._kinds.copy())
        # The modal synth forgets its voices in its first span without them, and everything in an empty one.
        modal = self.modal.start(n_spans) if busy[_MODAL] or self._was_busy or not busy[_PAPER] else None
        paper, self._was_busy = self._paper.start(n_spans), bool(busy[_MODAL])
        words[:] = given
        if self._kind == _MODAL and not busy[_PAPER] and self._caught_up(self.spans["sounds"][n_spans - 1]):
            self._only_modal, self._last_index = True, n_spans - 1
            del self._paper.constants
        return partial(_together, np.array(owners) == _PAPER, modal, paper) if modal else paper

    def _share_out(self, index: int) -> np.ndarray:
        """Leaves each synth its own voices of a span. Returns [kind] whether it has any."""
        words = self.spans[index : index + 1].view(np.uint32)
        self._paper.spans[index : index + 1].view(np.uint32)[:] = words
        voices, sounds = self.spans["voices"][index], self.spans["sounds"][index]
        serials, entries = voices["serial"].copy(), voices["entry"].copy()
        fresh = serials != self._serials
        fading_out = ((voices["released"] | voices["cut"]) > 0) & (self._kinds != self._kind)
        moved = fresh | (entries != self._wanted_entries) & ~fading_out
        self._serials, self._wanted_entries = serials, entries
        self._kinds[moved], self._entries[self._kind, moved] = self._kind, entries[moved]
        if self._kind == _MODAL:
            self._modal_sounds[entries[moved]] = sounds[entries[moved]]
        self._modal_sounds["revision"] *= sounds["revision"] > 0
        sounds[:] = self._modal_sounds

        # A voice is heard for up to two segments after its gain is 0.
        owns, gone = self._kinds == _KINDS, -3 * SEGMENT_FRAMES / self._fade_frames
        step = int(self.spans["n_frames"][index]) / self._fade_frames
        fading = np.where(owns, np.minimum(np.maximum(self._shares, 0) + step, 1), self._shares - step)
        self._shares = np.where(fresh, np.where(owns, 1, gone), fading)
        plays = (self._shares > gone) & (serials > 0)
        gains = np.sqrt(np.maximum(self._shares, 0))
        for kind, own in enumerate((voices, self._paper.spans["voices"][index])):
            own["serial"] *= plays[kind]
            own["gain"] *= gains[kind]
            own["entry"] = self._entries[kind]
        return plays.any(axis=1)

    def _caught_up(self, sounds: Any) -> bool:
        """Hands the modal synth one more entry that it has missed. All at once would make a block late."""
        missed = self._modal_sounds["revision"] != sounds["revision"]
        stale = (self._entries[_MODAL] != self._wanted_entries) & (self._serials > 0)
        if stale.any() or not missed.any():
            return not stale.any()
        self._modal_sounds[missed.argmax()] = sounds[missed.argmax()]
        return False


def _together(is_paper: np.ndarray, modal: Callable[[], Rendered], paper: Callable[[], Rendered]) -> Rendered:
    first, second = modal(), paper()
    ends_at = np.where(is_paper, second.ends_at, first.ends_at)
    return Rendered(first.audio + second.audio, first.levels + second.levels, ends_at)
