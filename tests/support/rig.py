"""Real parts for tests and benchmarks: a JACK server, a client that plays and records, and the daemon."""

import atexit
import contextlib
import gc
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import numpy as np
import psutil
from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import build_msg

LATENTD = str(Path(sys.executable).with_name("latentd"))


# So that no test reads or writes the config and the presets of whoever runs it.
HOME = tempfile.TemporaryDirectory()
atexit.register(HOME.cleanup)


def wait_until(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


def packet(address, *arguments):
    return build_msg(address, list(arguments)).dgram


def bundle(*elements, at=None):
    """`at` is Unix time."""
    timetag = 1 if at is None else int((at + 2_208_988_800) * 2**32)
    return b"#bundle\0" + timetag.to_bytes(8) + b"".join(len(each).to_bytes(4) + each for each in elements)


def environment(server=None):
    """Without a server, JACK clients look for one that does not exist."""
    name = server.name if server else "latentd-test-absent"
    return os.environ | {
        "JACK_DEFAULT_SERVER": name,
        "XDG_CONFIG_HOME": HOME.name,
        "XDG_DATA_HOME": HOME.name,
        "JACK_NO_START_SERVER": "1",
        "JACK_NO_AUDIO_RESERVATION": "1",
    }


def run(*arguments, server=None, **options):
    command = [LATENTD, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env=environment(server), timeout=300, **options
    )


class JackServer:
    """`synchronous` makes it wait for slow clients, so that a busy test machine loses no audio."""

    # JACK has room for only eight names, and frees a dead server's only when its name is used again.
    name = f"latentd-test-{os.getuid()}{os.environ.get('PYTEST_XDIST_WORKER', '')}"

    def __init__(self, block_size=128, rate=48_000, synchronous=True):
        self.rate = rate
        mode = ["-S", "-t", "500"] if synchronous else []
        self._command = [
            "jackd",
            "-n",
            self.name,
            *mode,
            "-d",
            "dummy",
            "-r",
            str(rate),
            "-p",
            str(block_size),
        ]

    def __enter__(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "env": environment(self)}
        self.process = subprocess.Popen(self._command, **quiet)
        wait_until(lambda: subprocess.run(["jack_lsp"], **quiet).returncode == 0)
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


class Probe:
    """Two JACK clients, one before the instrument and one after it, that count the same frames."""

    def __init__(self, server, n_inputs=2):
        import jack

        jack.set_error_function(lambda _: None)
        self.rate = server.rate
        self.keys = jack.Client("keys", no_start_server=True, servername=server.name)
        self.ear = jack.Client("ear", no_start_server=True, servername=server.name)
        self._out = self.keys.midi_outports.register("out")
        self._inputs = [self.ear.inports.register(f"in_{each}") for each in range(n_inputs)]
        self._notes_in = self.ear.midi_inports.register("notes")
        self._waiting, self.blocks, self.notes = deque(), [], []
        self.keys.set_process_callback(self._send)
        self.ear.set_process_callback(self._record)

    def __enter__(self):
        # These clients are Python too. One that waits for the GIL makes the server lose MIDI and audio.
        self._switch_s = sys.getswitchinterval()
        sys.setswitchinterval(2e-4)
        gc.disable()
        self.keys.activate()
        self.ear.activate()
        return self

    def __exit__(self, *_):
        for client in (self.keys, self.ear):
            client.deactivate()
            client.close()
        gc.enable()
        sys.setswitchinterval(self._switch_s)

    def listen_to(self, *patterns):
        ports = [
            port for each in patterns for port in self.ear.get_ports(each, is_audio=True, is_output=True)
        ]
        for port, own in zip(ports, self._inputs, strict=True):
            self.ear.connect(port, own)

    def take_notes_from(self, pattern):
        (port,) = self.ear.get_ports(pattern, is_midi=True, is_output=True)
        self.ear.connect(port, self._notes_in)

    def keys_held(self):
        held = set()
        for _, (status, key, _) in list(self.notes):
            held = held | {key} if status == 0x90 else held - {key} if status == 0x80 else set()
        return tuple(sorted(held))

    def play_into(self, pattern):
        (port,) = self.keys.get_ports(pattern, is_midi=True, is_input=True)
        self.keys.connect(self._out, port)

    def send(self, timed_messages, lead_frames=9600):
        """Takes (frame, bytes) in order. Returns the server's frame that counts as frame 0."""
        start = self.keys.frame_time + lead_frames
        self._waiting.extend((start + frame, message) for frame, message in timed_messages)
        return start

    def heard(self, start, n_frames):
        """Waits for those frames. One that never came is NaN."""
        wait_until(lambda: self.blocks and self.blocks[-1][0] >= start + n_frames, 30 + n_frames / self.rate)
        audio = np.full((n_frames, len(self._inputs)), np.nan, np.float32)
        for frame, block in list(self.blocks):
            first, last = max(frame, start), min(frame + len(block), start + n_frames)
            if first < last:
                audio[first - start : last - start] = block[first - frame : last - frame]
        return audio

    def hear(self, seconds):
        return self.heard(self.ear.frame_time, int(seconds * self.rate))

    def _send(self, n_frames):
        self._out.clear_buffer()
        now = self.keys.last_frame_time
        while self._waiting and self._waiting[0][0] < now + n_frames:
            frame, message = self._waiting.popleft()
            self._out.write_midi_event(max(frame - now, 0), message)

    def _record(self, _n_frames):
        now = self.ear.last_frame_time
        self.notes += [(now + frame, bytes(data)) for frame, data in self._notes_in.incoming_midi_events()]
        self.blocks.append(
            (self.ear.last_frame_time, np.array([port.get_array() for port in self._inputs]).T)
        )


class Listener:
    """A UDP port that collects OSC, read by python-osc."""

    def __init__(self):
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setblocking(False)
        self.port = self.socket.getsockname()[1]
        self.packets = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def take(self):
        """The packets that are new."""
        known = len(self.packets)
        with contextlib.suppress(BlockingIOError):
            while True:
                self.packets.append(self.socket.recv(65_536))
        return self.packets[known:]

    def latest(self):
        self.take()
        return {message.address: message.params for message in map(OscMessage, self.packets)}


class FrozenPage:
    """A WebSocket that can speak, and never reads."""

    def __init__(self, url, route):
        self.socket = socket.socket()
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        self.socket.settimeout(30)
        self.socket.connect(("127.0.0.1", int(url.rpartition(":")[2])))
        head = "Host: localhost\r\nUpgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Version: 13"
        self.socket.sendall(
            f"GET {route} HTTP/1.1\r\n{head}\r\nSec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode()
        )
        self.status = int(self.socket.recv(12)[9:])

    def say(self, text):
        self.socket.sendall(b"\x81\xff" + len(text).to_bytes(8) + bytes(4) + text.encode())

    def close(self):
        self.socket.close()


class Daemon:
    """The real command, on free ports."""

    def __init__(self, *arguments, server=None, ready=True, prefix=(), **popen_options):
        self._command = [*prefix, LATENTD, "--osc-port", "0", "--http-port", "0", *map(str, arguments)]
        self._options = {"env": environment(server), "start_new_session": True} | popen_options
        self._wait = ready

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._out, self._err = (Path(self._folder.name, name) for name in ("out", "err"))
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(self._command, stdout=out, stderr=err, **self._options)
        self._udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            return self.wait_for_ready() if self._wait else self
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self._udp.close()
        try:
            self.stop()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            print(self.log, file=sys.stderr, end="")
            self._folder.cleanup()

    @property
    def banner(self):
        return self._out.read_text()

    @property
    def log(self):
        return self._err.read_text()

    def wait_for_ready(self):
        wait_until(lambda: "latentd ready\n" in self.banner or self.process.poll() is not None, 90)
        assert self.process.poll() is None, self.log
        self.osc_port = int(re.search(r"UDP port (\d+)", self.banner)[1])
        self.page = re.search(r"http://\S+", self.banner)[0]
        self.url = self.page.rpartition("/")[0]
        return self

    def ask(self, target, headers=(), body=None):
        """The HTTP status and the reply. With a body, it is a POST."""
        with contextlib.closing(
            http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=90)
        ) as link:
            link.request("GET" if body is None else "POST", target, body, dict(headers))
            reply = link.getresponse()
            return reply.status, reply.read()

    def websocket(self, route):
        return contextlib.closing(FrozenPage(self.url, route))

    def get(self, target):
        return json.loads(self.ask(target)[1])

    def status(self):
        return self.get("/status")

    def wait_for(self, **wanted):
        """Returns the first status that has these values."""
        seen = {}

        def matches():
            seen.update(self.status())
            return all(seen[name] == value for name, value in wanted.items())

        try:
            wait_until(matches)
        except AssertionError:
            raise AssertionError(f"wanted {wanted}, and last saw {seen}") from None
        return seen

    def play_for(self, seconds):
        status = self.status()
        goal = status["blocks"] + seconds * status["sample_rate"] / status["block_size"]
        wait_until(lambda: self.status()["blocks"] >= goal, 30 + seconds)

    def send(self, address, *arguments):
        self.send_raw(packet(address, *arguments))

    def send_raw(self, data):
        self._udp.sendto(data, ("127.0.0.1", self.osc_port))

    def oscsend(self, *words):
        subprocess.run(["oscsend", "127.0.0.1", str(self.osc_port), *map(str, words)], check=True)

    def processes(self):
        return [psutil.Process(self.process.pid), *psutil.Process(self.process.pid).children(recursive=True)]

    def audio_process(self):
        return next(each for each in self.processes() if "--multiprocessing-fork" in each.cmdline())

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(30)


def all_ended(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(ended, processes))
