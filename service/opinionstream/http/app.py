"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio import to_thread
from fastapi import FastAPI
from prometheus_client import CollectorRegistry, ProcessCollector

from opinionstream.http import classification, labelling, monitoring, page, sentiment
from opinionstream.http.access import Access
from opinionstream.http.api import Api, App
from opinionstream.http.metrics import EngineCollector
from opinionstream.settings.http import HttpSettings
from opinionstream.stream import Stream


def create_app(stream: Stream, registry: CollectorRegistry, settings: HttpSettings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await to_thread.run_sync(stream.start)
        yield
        await to_thread.run_sync(stream.stop)

    app = App(
        title="opinionstream",
        summary="The sentiment of a live stream of posts.",
        version=version("opinionstream"),
        lifespan=lifespan,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    registry.register(EngineCollector(stream))
    ProcessCollector(registry=registry)
    api = Api(app, stream, Access(settings), registry)
    classification.add_routes(api)
    labelling.add_routes(api)
    sentiment.add_routes(api)
    monitoring.add_routes(api, registry)
    page.add_routes(app)
    return app
