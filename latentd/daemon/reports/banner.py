"""What the daemon prints once a message would make sound."""

import io
import sys

from latentd.daemon.options import Options
from latentd.daemon.peers.announce import lan_addresses
from latentd.daemon.peers.midi_desk import MidiDesk
from latentd.daemon.wire.messages import Playing
from latentd.model.file import Model


def banner(
    options: Options,
    model: Model,
    playing: Playing,
    midi: MidiDesk,
    ports: tuple[int, int],
    recording: object,
    token: str | None,
) -> str:
    osc_port, http_port = ports
    on_jack = options.device == "jack"
    reach = "open to the network" if options.lan else "this machine only; a tablet needs --lan"
    priority = "" if playing.real_time else ", without real-time priority"
    inputs = ["JACK port midi_in"] * on_jack + [midi.label(name) for name in midi.input_names]
    outputs = ["JACK port midi_out"] * on_jack + [name for name in [midi.output_name] if name]
    hosts = lan_addresses() if options.lan else []
    page = f"http://{hosts[0] if hosts else '127.0.0.1'}:{http_port}/" + (f"?token={token}" if token else "")
    lines = {
        "model": f"{model.name}: {model.card.dims} axes, {len(model.card.regions)} regions",
        "audio": f"{playing.description}, {playing.sample_rate} Hz, {playing.block_size} frames{priority}",
        "backend": f"{playing.backend} ({playing.why_backend}), {options.voices} voices",
        "MIDI in": ", ".join(inputs) or "none",
        "MIDI out": ", ".join(outputs),
        "OSC": f"TCP and UDP port {osc_port} ({reach})",
        "tablet": hosts and f"host {' or '.join(hosts)}, send port {osc_port}, receive port 9000",
        "config": options.config.exists() and options.config,
        "record": recording,
        "page": page,
        "try": f"oscsend 127.0.0.1 {osc_port} /latentd/xy ff 0.3 0.7",
    }
    code = _qr_code(page) if hosts else ""
    return "".join(f"{name:9}{text}\n" for name, text in lines.items() if text) + code + "latentd ready"


def _qr_code(text: str) -> str:
    import segno

    drawn = io.StringIO()
    # Half blocks make it small, where the terminal can print them.
    segno.make(text, micro=False).terminal(drawn, border=2, compact=sys.stdout.encoding == "utf-8")
    return drawn.getvalue()
