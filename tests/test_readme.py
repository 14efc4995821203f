"""The README's commands, as they are written there."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from latentd.cli.main import main
from tests.support.rig import Daemon, wait_until

BLOCKS = re.findall(r"```sh\n(.*?)```", Path("README.md").read_text(), re.S)
COMMANDS = [shlex.split(line, comments=True) for block in BLOCKS for line in block.splitlines()]


def arguments_of(program):
    found = [arguments for name, *arguments in COMMANDS if name == program]
    assert found
    return found


def test_every_command_has_a_test_here():
    assert {name for name, *_ in COMMANDS} == {"make", "oscsend", "latentd"}


@pytest.mark.parametrize("arguments", arguments_of("make"))
def test_make_knows_the_target(arguments):
    recipe = subprocess.run(["make", "-n", *arguments], capture_output=True, text=True, check=True).stdout
    assert ("bin/latentd" if arguments[0] == "run" else "bin/pytest") in recipe


def test_each_osc_message_makes_sound():
    with Daemon("--device", "none") as daemon:
        for host, port, *message in arguments_of("oscsend"):
            assert (host, port) == ("127.0.0.1", "8000")
            daemon.oscsend(*message)
            daemon.wait_for(voices=1, osc_rejected=0)
            daemon.send("/latentd/panic")
            daemon.wait_for(voices=0)


def test_the_offline_commands_write_their_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for arguments in arguments_of("latentd"):
        if "-o" in arguments:
            assert main(arguments) == 0
            assert Path(arguments[arguments.index("-o") + 1]).stat().st_size


@pytest.mark.parametrize("arguments", [each for each in arguments_of("latentd") if "-o" not in each])
def test_the_serving_commands_play(server, arguments):
    with Daemon(*(each.replace("hw:1", "system") for each in arguments), server=server) as daemon:
        daemon.send("/latentd/note", 72, 100)
        wait_until(lambda: daemon.status()["voices"])


def test_every_link_in_the_manual_leads_to_a_file():
    for page in [Path("README.md"), *Path("docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page}: {target}"
