"""The real daemon, with what macOS or Windows lacks taken away. That is no test on those systems."""

import json
import os
import signal
import socket
from pathlib import Path

import soundfile

from latentd.daemon.wire.event_stream import socket_pair
from tests.support import ears
from tests.support.rig import Daemon, environment, wait_until

# Each of the daemon's processes runs this first. The standard library is still Linux's, so it loads before.
SITE = """
import asyncio, ctypes, multiprocessing.connection, multiprocessing.heap, multiprocessing.popen_spawn_posix
import multiprocessing.resource_tracker, os, select, selectors, signal, socket, subprocess, sys, warnings
import platformdirs

def take_away(module, *starts):
    for name in [name for name in vars(module) if name.startswith(starts)]:
        delattr(module, name)

def tcp_pair(*_):
    with socket.create_server(("127.0.0.1", 0)) as server:
        return socket.create_connection(server.getsockname()), server.accept()[0]

take_away(os, "sched_", "SCHED_", "nice", "setpriority", "getpriority", "PRIO_", "fork", "killpg")
take_away(signal, "SIGHUP", "SIGUSR", "SIGALRM", "SIGPIPE", "SIGCHLD", "alarm", "setitimer", "pause")
take_away(socket, "SO_REUSEPORT", "MSG_DONTWAIT", "SOCK_SEQPACKET", "SOCK_NONBLOCK", "TCP_QUICKACK")
take_away(select, "epoll")
socket.socketpair, selectors.DefaultSelector = tcp_pair, selectors.SelectSelector
asyncio.SelectorEventLoop.add_signal_handler = None
sys.modules.update(fcntl=None, resource=None, termios=None)
warnings.filterwarnings("error", category=EncodingWarning, module="latentd")

class AsMacOS:
    '''latentd's own modules are shown another platform.'''
    def __getattr__(self, name):
        return "darwin" if name == "platform" else getattr(sys, name)

import latentd.daemon.audio.priority, latentd.inputs.midi_system
latentd.daemon.audio.priority.sys = latentd.inputs.midi_system.sys = AsMacOS()
"""


def test_it_starts_plays_stores_and_stops_without_what_only_linux_has(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SITE)
    more = {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(Path.cwd())]), "PYTHONWARNDEFAULTENCODING": "1"}
    options = ["--device", "none", "--midi", "none", "--preset-dir", tmp_path, "--record", tmp_path / "a.wav"]
    with Daemon(*options, "--mode", "drone", env=environment() | more) as daemon:
        daemon.send("/latentd/chord", "Am2")
        daemon.send("/latentd/store", "süß")
        wait_until((tmp_path / "süß.json").exists)
        daemon.play_for(0.8)
        daemon.audio_process().send_signal(signal.SIGHUP)  # Stopping is the control process's business.
        daemon.play_for(0.1)
        assert (daemon.status()["restarts"], daemon.stop()) == (0, 0)
        assert "Error" not in daemon.log
    assert json.loads((tmp_path / "süß.json").read_bytes())["settings"]["mode"] == "drone"
    assert ears.chord(soundfile.read(tmp_path / "a.wav")[0][-36_000:-7200]) == "Am2"


def test_events_are_not_held_back_where_a_socket_pair_is_tcp(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        pair = socket.create_connection(server.getsockname()), server.accept()[0]
    monkeypatch.setattr(socket, "socketpair", lambda: pair)
    for end in socket_pair():
        with end:
            assert end.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
