"""Scenes that need multicast or a LAN address. Run them only in a network namespace."""

import asyncio
import json
import socket
import sys
from pathlib import Path

from pythonosc.osc_message import OscMessage

from tests.support.namespace import LAN_ADDRESS
from tests.support.rig import HOME, Daemon, packet, wait_until


def ipv6():
    with Daemon("--device", "none") as daemon, socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as udp:
        udp.sendto(packet("/latentd/xy", 0.25, 0.75), ("::1", daemon.osc_port))
        return daemon.wait_for(voices=1)["position"]


def lan():
    from zeroconf import ServiceBrowser, Zeroconf

    with (
        Daemon("--device", "none", "--lan") as daemon,
        Zeroconf([LAN_ADDRESS]) as zeroconf,
        socket.socket(type=socket.SOCK_DGRAM) as tablet,
    ):
        names = []
        ServiceBrowser(zeroconf, "_osc._udp.local.", [lambda name, **_: names.append(name)])
        info = zeroconf.get_service_info("_osc._udp.local.", wait_until(lambda: names)[0])
        tablet.bind((LAN_ADDRESS, 9000))
        tablet.settimeout(20)
        tablet.sendto(packet("/3/xy", 0.125, 0.375), (info.parsed_addresses()[0], info.port))
        while (message := OscMessage(tablet.recv(1024))).params != ["G3"]:
            pass
        announced = info.parsed_addresses(), info.port
        return {
            "banner": daemon.banner,
            "osc_port": daemon.osc_port,
            "announced": announced,
            "region": message.params[0],
        }


def token():
    pages = []
    for _ in range(2):
        with Daemon("--device", "none", "--lan") as daemon:
            pages.append(daemon.page)
            queries = {"none": "", "wrong": "?token=%C3%A9", "right": "?" + daemon.page.partition("?")[2]}
            routes = {"/": None, "/live": None, "/sound": None, "/encode": b"junk", "/export/path": b""}
            statuses = {
                name: [
                    daemon.ask(route + query, {"Accept": "text/html"}, body)[0]
                    for route, body in routes.items()
                ]
                for name, query in queries.items()
                if len(pages) == 2
            }
            has_code = daemon.banner.count("\n") > 25
    mode = Path(HOME.name, "latentd/token").stat().st_mode & 0o777
    return {"pages": pages, "statuses": statuses, "mode": mode, "has_code": has_code}


async def _link():
    import aalink

    peer = aalink.Link(240)
    peer.quantum, peer.start_stop_sync_enabled, peer.enabled = 4, True, True
    await asyncio.sleep(0.6)  # Newcomers take the tempo of whoever was there first.
    with Daemon("--device", "none", "--clock", "link", "--path", "thirds", "--no-transport") as daemon:
        tempos = [daemon.wait_for(tempo=240)["tempo"]]
        daemon.send("/latentd/tempo", 200.0)
        wait_until(lambda: round(peer.tempo) == 200)
        tempos.append(daemon.wait_for(tempo=200)["tempo"])
        wait_until(lambda: 1 < peer.phase < 2)
        peer.playing = True
        daemon.wait_for(step=0)
        phase = (peer.phase + 0.25) % 4
        daemon.send("/latentd/transport", 0)
        wait_until(lambda: not peer.playing)
    return {"tempos": tempos, "first_step_phase": phase}


def link():
    return asyncio.run(_link())


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
    print(json.dumps(globals()[sys.argv[1]]()))
