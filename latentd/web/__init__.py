"""The HTTP port: the page and its sockets, `/status` and OSCQuery."""
