"""The secret in the page's address under `--lan`. It is kept, so that a tablet's bookmark goes on working."""

import contextlib
import os
import re
import secrets

import platformdirs


def page_token() -> str:
    file = platformdirs.user_data_path("latentd") / "token"
    with contextlib.suppress(FileNotFoundError):
        if kept := re.fullmatch(rb"\s*([\w-]{16,64})\s*", file.read_bytes()):
            return kept[1].decode()
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    token = secrets.token_urlsafe(16)
    with open(file, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as private:
        private.write(token.encode())
    return token
