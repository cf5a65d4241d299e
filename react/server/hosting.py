"""Listen on a port with uvicorn, and stop cleanly."""

import asyncio
import signal
import socket
from contextlib import suppress

from react.errors import UsageError, needs_extra
from react.server.access import is_loopback

with needs_extra("serve"):
    import uvicorn
    from starlette.applications import Starlette

GRACE_SECONDS = 20.0
OPEN_FILES = 10_000  # each run holds two sockets, and the usual limit is 1,024 or less


def listen(host: str, port: int, has_key: bool) -> socket.socket:
    if not (has_key or is_loopback(host)):
        raise UsageError(f"To listen on {host!r} the server needs a key: set REACT_SERVE_KEY or --api-key.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise UsageError(f"Cannot listen on {host}, port {port}: {reason}.") from error


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/v1"


class Host(uvicorn.Server):
    """When told to stop it takes no new requests, and gives the runs `grace` seconds to end."""

    def __init__(self, app: Starlette, grace: float = GRACE_SECONDS, access_log: bool = False) -> None:
        config = uvicorn.Config(
            app,
            log_level="info" if access_log else "warning",
            access_log=access_log,
            ws="none",
            server_header=False,
            timeout_keep_alive=75,  # longer than a client's or a load balancer's, so that they close first
            timeout_graceful_shutdown=round(grace) + 2,
        )
        super().__init__(config)
        self._runs, self._grace = app.state.runs, grace

    def run_until_signal(self, listener: socket.socket) -> None:
        with suppress(ImportError, ValueError, OSError):  # Windows has no such limit
            import resource

            soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
            wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
        for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises the signal again once it has stopped
            signal.signal(number, self.handle_exit)
        self.run([listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(self._grace, self._cancel_runs)
        await super().shutdown(sockets)

    def _cancel_runs(self) -> None:
        for run in self._runs:
            run.cancel()
