"""What `serve` and `demo` share: the first model, the process's tuning, and the run itself."""

import gc
import logging
import sys
from collections.abc import Callable

from prometheus_client import CollectorRegistry

from opinionstream.archive import Archive
from opinionstream.engine import Engine
from opinionstream.errors import UserError
from opinionstream.http.server import serve_http
from opinionstream.kafka.service import KafkaStream
from opinionstream.records import Feedback, Record
from opinionstream.settings.http import HttpSettings
from opinionstream.settings.model import ModelSettings
from opinionstream.settings.mood import MoodSettings

_AFRESH = "to start afresh, give a new --state-dir and a new --group"
_OBJECTS_PER_COLLECTION = 20_000
"""More than a poll makes, so that its objects are gone before anything walks them."""
_SWITCH_SECONDS = 0.0005
"""How long the consumer may keep the GIL from a request. Python's default is ten times this."""


def start_logging(level: int) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("opinionstream").setLevel(level)


class Engines:
    """Opens a learner's engines. What --seed or --model gave counts only where none is stored."""

    def __init__(self, given: Engine | None, settings: ModelSettings, mood: MoodSettings) -> None:
        self._given, self._classes = given, given.classes if given else None
        self._settings, self._mood = settings, mood

    def open(self, snapshot: Archive | None) -> Engine:
        given, self._given = self._given, None
        engine = self._restore(snapshot) if snapshot else given or Engine.from_seed(self._settings)
        engine.mood.configure(self._mood)
        return engine

    def _restore(self, snapshot: Archive) -> Engine:
        try:
            engine = Engine.restore(snapshot, self._settings)
        except UserError as error:
            raise UserError(f"{error}; {_AFRESH}") from None
        if self._classes not in (None, engine.classes):
            raise UserError(
                f"the stored model has the classes {', '.join(engine.classes)}, which conflicts"
                f" with --seed or --model; {_AFRESH}"
            )
        return engine


def run_service(
    stream: KafkaStream,
    registry: CollectorRegistry,
    settings: HttpSettings,
    on_started: Callable[[str], None],
) -> None:
    def started(url: str) -> None:
        gc.freeze()  # a full collection over the libraries' objects would stall requests
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        on_started(url)

    _warm_up(stream.engine.settings if stream.engine else ModelSettings())
    sys.setswitchinterval(_SWITCH_SECONDS)
    serve_http(stream, registry, settings, started)
    if isinstance(stream.failure, UserError):
        raise stream.failure
    if stream.failure:
        raise UserError("the stream had stopped; the log above says why")


def _warm_up(settings: ModelSettings) -> None:
    """Loads or compiles the kernels on a toy, so that no post or request has to wait for them."""
    small = {"max_features": 1_024, "recent_posts": 8, "batch_size": 2}
    posts = [Record("a fine day", "1", "positive"), Record("a sad day", "2", "negative")]
    toy = Engine.from_seed(settings.model_copy(update=small), posts)
    toy.process([*posts, Record("a fine tale", "3"), Record("a sad tale", "4")])
    toy.feedback(Feedback("negative", "4"))
    toy.explain("a fine day")
