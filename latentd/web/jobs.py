"""Uploads and downloads. The heavy part runs in a worker process that is started on demand."""

import asyncio
import contextlib
import multiprocessing
from collections.abc import Iterator
from typing import Any

from aiohttp import web

from latentd.errors import UserError
from latentd.parameters import SETTINGS, TEMPO
from latentd.paths.text import format_path
from latentd.processes import start_quietly
from latentd.web import worker
from latentd.web.host import Host

MAX_UPLOAD_BYTES = 32 << 20
_UPLOAD_S = 60.0
_JOB_S = 120.0
_IDLE_S = 30.0  # Then the worker ends, and gives its memory back.


class Jobs:
    def __init__(self, host: Host) -> None:
        self._host, self._busy = host, False
        self._process: Any = None
        self._pipe: Any = None
        self._idle: asyncio.TimerHandle | None = None

    async def encode(self, request: web.Request) -> web.StreamResponse:
        with self._alone():
            if (request.content_length or 0) > MAX_UPLOAD_BYTES:
                raise UserError(f"the file is over the limit of {MAX_UPLOAD_BYTES >> 20} MB; cut it shorter")
            data = await asyncio.wait_for(request.read(), _UPLOAD_S)
            return web.json_response(await self._run(worker.encode, data))

    async def export(self, request: web.Request) -> web.StreamResponse:
        """The path, with the present settings."""
        host, kind = self._host, request.match_info["kind"]
        status = host.status()
        with self._alone():
            if kind == "path":
                text = await asyncio.to_thread(format_path, host.path, host.model.pad, status[TEMPO.name])
                return web.Response(text=text)
            settings = {each.name: status[each.name] for each in SETTINGS}
            body = await self._run(worker.export, host.path, kind, status["position"], settings)
            return web.Response(body=body, content_type="application/octet-stream")

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
        self._process = None

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        if self._busy:
            raise web.HTTPTooManyRequests(text="latentd is busy with another file; try again in a moment")
        self._busy = True
        try:
            yield
        except UserError as error:
            raise web.HTTPBadRequest(text=str(error)) from error
        except asyncio.CancelledError:  # The page has gone.
            self.close()
            raise
        except (TimeoutError, EOFError, OSError) as error:
            self.close()
            raise web.HTTPServiceUnavailable(
                text="that was cut short: it took too long, or latentd is stopping"
            ) from error
        finally:
            self._busy = False

    async def _run(self, *job: Any) -> Any:
        if self._idle:
            self._idle.cancel()
        if not (self._process and self._process.is_alive()):
            self._pipe, theirs = multiprocessing.Pipe()
            self._process = start_quietly("latentd-worker", worker.run, theirs)
            theirs.close()

        def ask(pipe: Any) -> Any:
            pipe.send((self._host.model, *job))
            return pipe.recv()

        result = await asyncio.wait_for(asyncio.to_thread(ask, self._pipe), _JOB_S)
        self._idle = asyncio.get_running_loop().call_later(_IDLE_S, self.close)
        if isinstance(result, UserError):
            raise result
        return result
