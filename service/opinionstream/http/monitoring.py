"""How the model and the service are doing: statistics, metrics and health."""

from dataclasses import asdict

from fastapi import Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from opinionstream.http.access import Need
from opinionstream.http.api import Api
from opinionstream.http.bodies import Shape
from opinionstream.http.memo import Memo


class Health(Shape):
    role: str
    alive: bool
    """The consumer is making its rounds."""
    ready: bool
    """A model is loaded."""
    connected: bool
    """The broker answers."""
    problem: str | None
    """Why the stream stands still, if it does."""
    following: bool
    """The model is a copy of the learner's last publication."""


class RetrainedStats(Shape):
    name: str
    kappa: float | None
    accuracy: float | None


class ModelStats(Health):
    strategy: str
    classes: list[str]
    model_version: int
    documents_seen: int
    labels_seen: int
    vocabulary_size: int
    kappa: float | None
    """Over the latest true labels, each scored before it was learned. Null while undefined."""
    accuracy: float | None
    window_labels: int
    """How many labels kappa and accuracy rest on."""
    predictions: dict[str, int]
    class_shares: dict[str, float | None]
    """Of the recent predictions."""
    accepted: int
    """Unlabelled posts that the model learned from."""
    rejected: int
    acceptance_rate: float | None
    unknown_word_share: float | None
    mean_confidence: float | None
    collapsed: bool
    """Nearly every prediction falls in one class."""
    drifting: bool
    drifts: int
    retrained: RetrainedStats | None
    top_words: dict[str, list[str]]
    lag: int | None
    """Messages that this process has not read yet."""


def add_routes(api: Api, registry: CollectorRegistry) -> None:
    top_words = Memo(lambda: api.engine().top_words())
    failing = {503: {"model": Health, "description": "It is not."}}

    @api.get("/model/stats", Need.READ, tags=["Monitor"])
    def stats() -> ModelStats:
        """Whether the model can be trusted. A replica shows the learner's last publication."""
        figures = asdict(api.engine().stats()) | asdict(api.stream.status())
        return ModelStats(**figures, ready=True, top_words=top_words())

    @api.get("/metrics", Need.READ, response_class=PlainTextResponse, tags=["Monitor"])
    def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @api.get("/healthz", Need.NOTHING, responses=failing, tags=["Monitor"])
    async def alive(response: Response) -> Health:
        """Whether the consumer is making its rounds. An absent broker does not fail this."""
        health = _health(api)
        response.status_code = 200 if health.alive else 503
        return health

    @api.get("/readyz", Need.NOTHING, responses=failing, tags=["Monitor"])
    async def ready(response: Response) -> Health:
        """Whether a model is loaded."""
        health = _health(api)
        response.status_code = 200 if health.ready else 503
        return health


def _health(api: Api) -> Health:
    return Health(**asdict(api.stream.status()), ready=api.stream.engine is not None)
