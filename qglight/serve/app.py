"""The application, and running it."""

import logging
import mimetypes
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from qglight import __version__
from qglight.errors import InputError
from qglight.harvesting.harvester import Harvester
from qglight.serve.api import api_routes
from qglight.serve.drafting import Drafter
from qglight.serve.engine import Engine
from qglight.serve.guard import Access, Guard
from qglight.serve.review import review_routes
from qglight.serve.store import NoSuchQuiz, Stale, Store, disk_fault

log = logging.getLogger(__name__)

_PAGE = Path(__file__).parent / "page"
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}
_STATUS: dict[type, int] = {NoSuchQuiz: 404, Stale: 409}


def make_app(harvester: Harvester, store: Store, access: Access) -> FastAPI:
    drafter = Drafter(engine := Engine(harvester), store)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        for quiz in reversed(store.all()):
            if quiz.state == "working":
                drafter.start(quiz)
        yield
        engine.close()

    # FastAPI's own pages of documentation load scripts from elsewhere.
    app = FastAPI(title="qglight", version=__version__, lifespan=lifespan, docs_url=None, redoc_url=None)
    app.include_router(api_routes(engine))
    app.include_router(review_routes(drafter))
    for ending, media_type in _TYPES.items():  # Windows' registry may give others, which a browser refuses
        mimetypes.add_type(media_type, ending)
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_route("/", lambda request: FileResponse(_PAGE / "index.html"), include_in_schema=False)
    app.add_middleware(Guard, access=access)
    for kind in (InputError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(kind, _refuse)
    app.add_exception_handler(OSError, _admit)
    return app


def _admit(request: Request, error: Any) -> JSONResponse:
    log.error(error)
    return JSONResponse({"detail": disk_fault(error)}, 507)


def _refuse(request: Request, error: Exception) -> JSONResponse:
    """One line that names the cause. FastAPI's own answer repeats the input, which may be large or not Unicode."""
    cause = str(error)
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
        cause = "; ".join(faults)
        if "json" not in request.headers.get("content-type", "") and cause.startswith("body"):
            cause = "send JSON, with `Content-Type: application/json`"
    return JSONResponse(
        {"detail": cause.encode(errors="replace").decode()[:1000]}, _STATUS.get(type(error), 422)
    )


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}. Try another --port.") from error


def run(app: FastAPI, listener: socket.socket) -> None:
    host, port, *_ = listener.getsockname()
    host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    log.info(f"Open http://{host}:{port}/ in a browser. Ctrl+C stops the server.")
    uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3)).run([listener])
