"""Text for the user to type."""

import os
import shlex
import subprocess


def as_typed(*words: object) -> str:
    """Quoted for this system's shell."""
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(list(map(str, words)))
