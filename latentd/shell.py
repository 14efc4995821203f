"""Text for the user to type."""

import os
import shlex
import subprocess
import sys


def as_typed(*words: object) -> str:
    """Quoted for this system's shell."""
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(list(map(str, words)))


def how_to_install(extra: str) -> str:
    """With this Python's own pip, since the one on the PATH may be another's."""
    return f"run `{as_typed(sys.executable, '-m', 'pip', 'install', f'.[{extra}]')}` in the latentd folder"
