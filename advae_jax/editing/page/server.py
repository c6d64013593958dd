"""Serves the page to this machine's own browser, and to no other site."""

import asyncio
import socket
from pathlib import Path

import jinja2
import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from advae_jax.editing.page import parts
from advae_jax.editing.page.actions import PRIOR_LABELS, Actions
from advae_jax.editing.page.form import MOST_SEED, SLIDER_STEPS, Form
from advae_jax.editing.run import Run
from advae_jax.errors import UserError, first_line
from advae_jax.syntax.roles import ROLE_NAMES
from advae_jax.text_edits.requests import CHOICES

HOST, PORTS = "127.0.0.1", range(7860, 7960)
_FOLDER = Path(__file__).parent
_HEADERS = [
    (
        "Content-Security-Policy",
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "frame-ancestors 'none'",
    ),
    ("Cache-Control", "no-cache"),  # the same address may serve another model or version
]


def _index(actions: Actions) -> str:
    source = (_FOLDER / "index.html").read_text("utf-8")
    return jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined).render(
        run=actions.run,
        parser_problem=actions.parser_problem,
        choices=actions.choices,
        priors={name: PRIOR_LABELS[name] for name in actions.run.priors},
        roles=ROLE_NAMES,
        grammar=CHOICES,
        most_seed=MOST_SEED,
        last_step=SLIDER_STEPS - 1,
    )


def _app(actions: Actions) -> Starlette:
    index, one_at_a_time = _index(actions), asyncio.Lock()  # a `Run` isn't made for threads

    async def act(request: Request) -> Response:
        if (name := request.path_params["name"]) not in actions.NAMES:
            return Response(status_code=404)
        # A browser lets another site's page send JSON only if we allow it, and we never do.
        if request.headers.get("content-type") != "application/json":
            return Response(status_code=415)
        try:
            form = msgspec.json.decode(await request.body(), type=Form)
        except (msgspec.DecodeError, UnicodeError, ClientDisconnect):
            return Response(status_code=400)
        async with one_at_a_time:
            if await request.is_disconnected():  # the page has asked for something newer
                return Response(status_code=204)
            try:
                return JSONResponse(await run_in_threadpool(getattr(actions, name), form))
            except UserError as error:
                return JSONResponse({"html": parts.problem(str(error))})

    routes = [
        Route("/", lambda request: HTMLResponse(index)),
        Route("/do/{name}", act, methods=["POST"]),
        Mount("/static", StaticFiles(directory=_FOLDER / "static")),
    ]
    # Another site could point a name of its own at this address.
    own_names = Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
    return Starlette(routes=routes, middleware=[own_names])


def listen(port: int | None) -> socket.socket:
    """On that port, or the first free one."""
    for candidate in PORTS if port is None else [port]:
        try:
            return socket.create_server((HOST, candidate))
        except OSError as error:
            reason = first_line(error)
    raise UserError(f"Can't listen ({reason}). Choose another --port.")


def page_server(run: Run) -> uvicorn.Server:
    """Start it with `.run([listen(port)])`."""
    app = _app(Actions(run))
    return uvicorn.Server(uvicorn.Config(app, headers=_HEADERS, log_level="warning", ws="none"))
