"""The live page at /. It holds no data itself, so it needs no key."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

_FOLDER = Path(__file__).with_name("static")
_HEADERS = {
    # The page shows strangers' posts. Whatever they hold, it runs and fetches nothing but its own.
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'self'",
    "Cache-Control": "no-cache",
}


def add_routes(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_FOLDER / "index.html", headers=_HEADERS)

    app.mount("/static", StaticFiles(directory=_FOLDER))
