"""A network namespace, for whatever needs multicast or a LAN address."""

import json
import subprocess
import sys

LAN_ADDRESS = "192.168.77.1"


def run_in_own_network(module, *arguments):
    """Runs the module in a network that has only loopback, and returns the JSON that it prints."""
    steps = [
        "link set lo up multicast on",
        f"address add {LAN_ADDRESS}/24 dev lo",
        "route add default dev lo",
    ]
    script = "".join(f"ip {each} && " for each in steps) + 'exec "$0" -m "$@"'
    command = ["unshare", "--map-root-user", "--net", "sh", "-c", script, sys.executable, module, *arguments]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=120).stdout)
