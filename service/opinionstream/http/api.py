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
from starlette.types import Receive, Scope, Send

from opinionstream.engine import Engine
from opinionstream.http.access import Access, Need
from opinionstream.http.bodies import Shape, describe, parse_body, read_body
from opinionstream.stream import Stream

Handler: TypeAlias = Callable[[Request], Coroutine[Any, Any, Response]]
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
Result = TypeVar("Result")

_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10)
_SMALL_BODY_BYTES = 8_192
_THREADS = 3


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


class App(FastAPI):
    """FastAPI, with a way straight to a handler: its layers take longer than a prediction."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.posted: dict[str, Handler] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and (handler := self.posted.get(scope["path"])):
            response = await handler(Request(scope, receive))
            await response(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)

    def openapi(self) -> dict[str, Any]:
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return schema


class Api:
    def __init__(
        self, app: App, stream: Stream, access: Access, registry: CollectorRegistry
    ) -> None:
        self.stream = stream
        self._app = app
        self._access = access
        self._threads = CapacityLimiter(_THREADS)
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

    async def compute(self, work: Callable[[], Result]) -> Result:
        """Off the event loop, on so few threads that the loop still gets its share of the GIL."""
        return await to_thread.run_sync(work, limiter=self._threads)

    def get(
        self, path: str, need: Need, problems: dict[int, str] | None = None, **options: Any
    ) -> Callable[[Endpoint], Endpoint]:
        """An ordinary FastAPI route. `problems` documents its own refusals."""
        guard = self._guard

        class GuardedRoute(APIRoute):
            def get_route_handler(self) -> Handler:
                return guard(super().get_route_handler(), path, need)

        if need is not Need.NOTHING:
            options |= _documentation(problems or {})

        def add(endpoint: Endpoint) -> Endpoint:
            self._app.router.add_api_route(
                path, endpoint, route_class_override=GuardedRoute, **options
            )
            return endpoint

        return add

    def post(
        self, path: str, need: Need, problems: dict[int, str] | None = None, **options: Any
    ) -> Callable[[Endpoint], Endpoint]:
        """A coroutine from `body` to a Response. FastAPI documents it, and we call it ourselves."""
        options |= _documentation(_POSTED | (problems or {}))

        def add(endpoint: Endpoint) -> Endpoint:
            shape = get_type_hints(endpoint)["body"]

            async def handle(request: Request) -> Any:
                body = await read_body(request)
                if len(body) <= _SMALL_BODY_BYTES:
                    return await endpoint(parse_body(body, shape))
                return await endpoint(await self.compute(lambda: parse_body(body, shape)))

            self._app.posted[path] = self._guard(handle, path, need)
            return self._app.post(path, **options)(endpoint)

        return add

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


def _documentation(problems: dict[int, str]) -> dict[str, Any]:
    refusals = sorted((_GUARDED | problems).items())
    return {
        "responses": {status: {"model": Problem, "description": why} for status, why in refusals},
        "openapi_extra": {"security": [{"key": []}, {}]},
    }
