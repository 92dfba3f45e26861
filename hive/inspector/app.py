"""The inspector's HTTP routes.

Each handler in `VIEWS` (GET) and `ACTIONS` (POST) takes a `SessionView` and the request's
parameters, which are validated against its signature, and returns JSON. Those in
`WITHOUT_SESSION` take the `Project` instead of the view.
"""

import json
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

import anyio
from pydantic import ConfigDict, TypeAdapter, ValidationError, validate_call
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from hive.inspector import (
    actions,
    answer,
    bees,
    findings,
    lessons,
    outcomes,
    reading,
    timeline,
    verdicts,
)
from hive.inspector.cache import ProjectionCache
from hive.inspector.guard import STATIC
from hive.inspector.session_view import SessionView
from hive.sessions.project import Project
from hive.sessions.results import Json
from judges.core.errors import JudgeSetupError
from store.errors import HiveError, InputError
from store.log.log import LESSONS_STREAM

FILES = Path(__file__).with_name("static")

PULSE_SECONDS = 0.2
LONG_POLL_SECONDS = 20

View = Callable[..., Awaitable[Mapping[str, Any]]]

VIEWS: dict[str, View] = {
    "outline": timeline.outline,
    "pages/{number}": timeline.page,
    "events/{seq}": reading.event,
    "events/{seq}/request": reading.request,
    "transcripts/{actor}": reading.transcript,
    "search": reading.search,
    "board": findings.board,
    "findings/{finding}": findings.finding,
    "findings/{finding}/preview": actions.preview,
    "verdicts": verdicts.ledger,
    "verdicts/{seq}": verdicts.verdict,
    "answer": answer.answer,
    "bees": bees.bees,
    "report": outcomes.report,
    "frame": outcomes.frame,
    "patches": answer.patches,
    "lessons": lessons.uses,
    "spending": outcomes.spending,
    "compare/{other}": outcomes.compare,
}

ACTIONS: dict[str, View] = {
    "findings/{finding}/retract": actions.retract,
    "findings/{finding}/restore": actions.restore,
    "verdicts/{seq}/label": verdicts.label,
    "answers/{item}": actions.answer,
}

WITHOUT_SESSION: dict[tuple[str, str], View] = {
    ("GET", "lessons"): lessons.listing,
    ("POST", "lessons/{lesson}/retire"): lessons.retire,
    ("POST", "lessons/{lesson}/restore"): lessons.restore,
}

MAX_BODY_BYTES = 2**20
_IN_SESSION = "sessions/{session}/"
_BODY = TypeAdapter(dict[str, Any])
_AT: TypeAdapter[int | None] = TypeAdapter(int | None)


class Inspector:
    """Builds the Starlette application for one store."""

    def __init__(
        self, cache: ProjectionCache, project: Project, forks: actions.Forks, program: str
    ) -> None:
        self._program = program
        self._cache = cache
        self._project = project
        self._actions = ACTIONS | {"events/{seq}/fork": forks.fork}
        self._lengths: Mapping[str, int] = {}
        self._driven: set[str] = set()
        self.is_closing = False

    def app(self) -> Starlette:
        routes = [
            Route("/", lambda _: FileResponse(FILES / "index.html")),
            Mount(STATIC, StaticFiles(directory=FILES)),
            Route("/api/pulse", self._pulse),
            Route("/api/sessions", self._sessions),
            *(self._route("GET", _IN_SESSION + path, each) for path, each in VIEWS.items()),
            *(
                self._route("POST", _IN_SESSION + path, each)
                for path, each in self._actions.items()
            ),
            *(self._route(*place, each) for place, each in WITHOUT_SESSION.items()),
        ]
        expected = (HiveError, JudgeSetupError, OSError, ValidationError, ClientDisconnect)
        return Starlette(routes=routes, exception_handlers=dict.fromkeys(expected, _error_response))

    def _route(self, method: str, path: str, handler: View) -> Route:
        config = ConfigDict(arbitrary_types_allowed=True, defer_build=True)
        checked = validate_call(config=config)(handler)

        async def respond(request: Request) -> Response:
            body = _BODY.validate_json(await _body_of(request) or b"{}")
            given = {**body, **request.query_params, **request.path_params}
            del given["token"]
            if "session" not in request.path_params:
                return _json(await checked(self._project, **given))
            session, at = given.pop("session"), _AT.validate_python(given.pop("at", None))
            view = await SessionView.of(self._cache, self._project, session, at)
            return _json(await checked(view, **given))

        return Route(f"/api/{path}", respond, methods=[method])

    async def _sessions(self, _: Request) -> Response:
        return _json(await outcomes.sessions(self._cache))

    async def _pulse(self, request: Request) -> Response:
        """Long poll: reply when the store's state differs from `known`, or after a timeout.

        States are compared, so a page that was offline for any time still notices a change.
        """
        session, known = (request.query_params.get(key) for key in ("session", "known"))
        pulse = await self._store_state(session)
        with anyio.move_on_after(LONG_POLL_SECONDS):
            while pulse["state"] == known and not self.is_closing:
                await anyio.sleep(PULSE_SECONDS)
                pulse = await self._store_state(session)
        return _json(pulse)

    async def _store_state(self, session: str | None) -> Json:
        """Return the latest session, and a fingerprint that changes whenever the store does."""
        log = self._cache.log
        lengths = await log.lengths()
        # A killed session adds no event, so the release of its lock must count as a change. One
        # that starts adds an event, so only those that grew or were running need a look.
        grown = {id for id, length in lengths.items() if length != self._lengths.get(id)}
        watched = (self._driven | grown | {session or ""}) & lengths.keys()
        self._lengths, self._driven = lengths, set(filter(log.drivers.is_driven, watched))
        state = len(lengths), sum(lengths.values()), len(self._driven)
        return {
            "program": self._program,
            "latest": next(reversed(lengths), None),
            "sessions": len(lengths),
            "state": str((*state, await log.length(LESSONS_STREAM))),
        }


def _json(value: Mapping[str, Any], status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type="application/json")


async def _body_of(request: Request) -> bytes:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_BODY_BYTES:
            raise InputError(f"The request is larger than {MAX_BODY_BYTES >> 20} MB.")
    return bytes(body)


def _error_response(_: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "The request"
        return _json({"error": f"{field}: {first['msg']}."}, 400)
    return _json({"error": str(error)}, 400 if isinstance(error, InputError) else 409)
