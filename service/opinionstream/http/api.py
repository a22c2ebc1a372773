"""What every route shares: access, limits, timing, and the engine of the moment."""

import time
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any, TypeAlias, TypeVar, get_type_hints

import msgspec
from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from prometheus_client import CollectorRegistry, Histogram
from pydantic import TypeAdapter

from opinionstream.engine import Engine
from opinionstream.http.access import Access, Need
from opinionstream.http.bodies import Shape, describe, parse_body, read_body
from opinionstream.stream import Stream

Handler: TypeAlias = Callable[[Request], Coroutine[Any, Any, Response]]
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10)
_THREADS_PER_ROUTE = 4


class Problem(Shape):
    detail: str
    """What went wrong and what to do, in one line."""


_GUARDED = {
    401: "API keys are set, and the request has no valid one.",
    403: "The route is off, or needs a write key.",
    422: "The request breaks the schema or a limit.",
    503: "No model is loaded yet, or the broker did not answer.",
}
_POSTED = {400: "The body is not JSON.", 413: "The body is too large."}


class Api:
    def __init__(
        self, app: FastAPI, stream: Stream, access: Access, registry: CollectorRegistry
    ) -> None:
        self.stream = stream
        self._app = app
        self._access = access
        seconds = Histogram(
            "opinionstream_http_request_seconds",
            "Time to answer an HTTP request.",
            ["route", "status"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._timer = cache(seconds.labels)

    def engine(self) -> Engine:
        if (engine := self.stream.engine) is None:
            raise HTTPException(503, "no model is loaded yet; try again when /readyz answers 200")
        return engine

    def get(self, path: str, need: Need, **documentation: Any) -> Callable[[Endpoint], Endpoint]:
        """An ordinary FastAPI route."""
        return lambda endpoint: self._add("GET", path, need, endpoint, None, **documentation)

    def post(
        self, path: str, need: Need, *, blocks: bool = False, **documentation: Any
    ) -> Callable[[Endpoint], Endpoint]:
        """A route from `body` to a Response. FastAPI documents it, but we call it ourselves.

        That keeps large bodies off the event loop, and spares small ones a thread and the
        dependency solver, either of which costs more than the prediction.
        """

        def add(endpoint: Endpoint) -> Endpoint:
            shape = TypeAdapter(get_type_hints(endpoint, include_extras=True)["body"])
            threads = CapacityLimiter(_THREADS_PER_ROUTE)

            def answer(body: bytearray) -> Any:
                return endpoint(parse_body(body, shape))

            async def handle(request: Request) -> Any:
                body = await read_body(request)
                if not blocks and _is_small(body):
                    return answer(body)
                return await to_thread.run_sync(answer, body, limiter=threads)

            return self._add("POST", path, need, endpoint, handle, **documentation)

        return add

    def _add(
        self,
        method: str,
        path: str,
        need: Need,
        endpoint: Endpoint,
        handler: Handler | None,
        problems: dict[int, str] | None = None,
        **documentation: Any,
    ) -> Endpoint:
        guard = self._guard

        class GuardedRoute(APIRoute):
            def get_route_handler(self) -> Handler:
                return guard(handler or super().get_route_handler(), path, need)

        if need is not Need.NOTHING:
            problems = _GUARDED | (_POSTED if handler else {}) | (problems or {})
            documentation["openapi_extra"] = {"security": [{"key": []}, {}]}
            documentation["responses"] = {
                status: {"model": Problem, "description": meaning}
                for status, meaning in sorted(problems.items())
            }
        self._app.router.add_api_route(
            path,
            endpoint,
            methods=[method],
            operation_id=endpoint.__name__,
            route_class_override=GuardedRoute,
            **documentation,
        )
        return endpoint

    def _guard(self, handler: Handler, path: str, need: Need) -> Handler:
        async def guarded(request: Request) -> Response:
            started, status = time.perf_counter(), 500
            try:
                self._access.check(request, need)
                response = await handler(request)
                status = response.status_code
            except HTTPException as refusal:
                status = refusal.status_code
                response = json_response({"detail": refusal.detail}, status)
                response.headers.update(refusal.headers or {})
            except RequestValidationError as error:
                status = 422
                response = json_response({"detail": describe(error.errors())}, status)
            finally:
                self._timer(path, status).observe(time.perf_counter() - started)
            return response

        return guarded


def json_response(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def _is_small(body: bytearray) -> bool:
    """A few short texts: a millisecond's work at most."""
    return len(body) <= 4_096 and body.count(b'"') <= 32
