"""With `--lan`: this machine's addresses, and telling the network about its ports."""

import asyncio
import contextlib
import ipaddress
import logging
import socket

log = logging.getLogger(__name__)

_RECHECK_S = 5.0


def lan_addresses() -> list[str]:
    """IPv4, with those of a home network first, since containers and VPNs add their own."""
    import ifaddr

    found = {ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips if isinstance(ip.ip, str)}

    def rank(address: str) -> tuple[object, ...]:
        unconfigured = ipaddress.ip_address(address).is_link_local  # Windows gives each idle adapter one.
        return unconfigured, not address.startswith("192.168."), not address.startswith("10."), address

    return sorted((each for each in found if not ipaddress.ip_address(each).is_loopback), key=rank)


async def announce(osc_port: int, http_port: int) -> None:
    """Goes on until cancelled, and starts again when the addresses change, as when Wi-Fi comes up late."""
    from zeroconf import Error, ServiceInfo
    from zeroconf.asyncio import AsyncZeroconf

    host = socket.gethostname().split(".")[0][:40]
    while True:
        addresses = lan_addresses()
        async with contextlib.AsyncExitStack() as stack:
            try:
                zeroconf = await stack.enter_async_context(AsyncZeroconf(addresses)) if addresses else None
                for kind, port in (
                    ("_osc._udp", osc_port),
                    ("_osc._tcp", osc_port),
                    ("_oscjson._tcp", http_port),
                ):
                    name = f"latentd on {host}.{kind}.local."
                    info = ServiceInfo(
                        f"{kind}.local.",
                        name,
                        port,
                        parsed_addresses=addresses,
                        server=f"latentd-{host}.local.",
                    )
                    if zeroconf:
                        await zeroconf.async_register_service(info, allow_name_change=True)
            except (OSError, Error) as error:
                log.warning(f"zeroconf cannot announce latentd ({error!r}); type its address into the tablet")
            while addresses == lan_addresses():
                await asyncio.sleep(_RECHECK_S)
