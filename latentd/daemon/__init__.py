"""The server: a control process for sockets and files, and an audio process for sound alone."""
