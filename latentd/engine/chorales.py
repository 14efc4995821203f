"""Sets the harmoniser and the autopilot up, with voices of their own for the `keys` model."""

from latentd import events
from latentd.chorale.live.accompanist import Accompanist
from latentd.chorale.live.composer import Composer
from latentd.chorale.network.chords import Network
from latentd.chorale.network.weights import read_weights
from latentd.engine.autopilot import Autopilot
from latentd.engine.harmoniser import Harmoniser
from latentd.engine.notes_out import NotesOut
from latentd.engine.performer import Performer
from latentd.engine.sequencer import Sequencer
from latentd.engine.voices import Voices
from latentd.model.library import load_by_name
from latentd.parameters import MIDDLE_C, MODE, SNAP
from latentd.synthesis.synth import Synth

_MODEL, _TIMBRE = "keys", "piano"
_FIRST_SERIAL = 1 + (1 << 62)  # MIDI out tells voices apart by their serials.


class Chorales:
    """Making one reads files."""

    def __init__(
        self,
        synth: Synth,
        performer: Performer,
        sequencer: Sequencer,
        notes_out: NotesOut,
        sample_rate: int,
        n_voices: int,
        seed: int,
    ) -> None:
        model, network = load_by_name(_MODEL), Network(read_weights())
        self.voices = Voices(synth.sibling(model), sample_rate, n_voices, 0, notes_out.end, _FIRST_SERIAL)
        choir = Performer(model, self.voices, notes_out, sample_rate, on_pad=False)
        place = model.pad.position_of(_TIMBRE)
        for event in events.arrive({MODE: MODE.read("morph"), SNAP: 1}, place):
            choir.handle(0, event)
        Accompanist(network).harmonise(
            MIDDLE_C, beside=[MIDDLE_C - 5]
        )  # A first call is several times as slow.
        self.composer = Composer(network, seed)
        self.harmoniser = Harmoniser(Accompanist(network), performer, choir, sequencer, sample_rate)
        sequencer.autopilot = Autopilot(self.composer, performer)
