import logging
import threading
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from prometheus_client import CollectorRegistry

from opinionstream import sample
from opinionstream.cli.console import console
from opinionstream.cli.inputs import read_seed, read_with_progress
from opinionstream.cli.serving import Engines, run_service, start_logging
from opinionstream.engine import Engine
from opinionstream.errors import UserError
from opinionstream.formats.messages import Decoder
from opinionstream.kafka.clients import Clients
from opinionstream.kafka.embedded import embedded_broker
from opinionstream.kafka.feeder import feed
from opinionstream.kafka.learner import Learner
from opinionstream.kafka.service import KafkaStream
from opinionstream.kafka.wiring import Wiring
from opinionstream.records import Record
from opinionstream.settings.http import HttpSettings
from opinionstream.settings.input import InputSettings
from opinionstream.settings.kafka import KafkaSettings, ServiceSettings
from opinionstream.settings.model import ModelSettings, Strategy
from opinionstream.settings.mood import MoodSettings

_MOST_UNREAD = 200

_WELCOME = """\
Replaying {source} at {rate:,g} posts a second. Try:

  {url}/       the mood, live
  {url}/docs   the API

  curl {url}/classify -H 'content-type: application/json' \\
    -d '{{"text": "so happy with the new phone", "explain": true}}'
  curl {url}/model/stats

Ctrl-C stops it. Nothing is kept."""


def demo(
    *,
    seed: Annotated[
        Path | None,
        typer.Option(help="Labelled posts to start from. Unset: the sample's, or the lexicon."),
    ] = None,
    input: Annotated[
        Path | None, typer.Option(help="Posts to replay. Unset: a synthetic sample.")
    ] = None,
    rate: Annotated[float, typer.Option(min=0.01, help="Posts a second.")] = 300,
    http_settings: HttpSettings,
    model_settings: ModelSettings,
    input_settings: InputSettings,
    mood_settings: MoodSettings,
) -> None:
    """Run the service on an embedded broker and replay a stream through it. Needs nothing else."""
    if seed:
        labelled = read_seed(seed, input_settings)
    else:
        # The sample's made-up posts would only mislead a model that can do without them.
        labelled = [] if input and model_settings.strategy is Strategy.ANCHORED else sample.seed()
    posts = _read(input, input_settings) if input else sample.stream()
    engines = Engines(Engine.from_seed(model_settings, labelled), model_settings, mood_settings)
    start_logging(logging.WARNING)
    with embedded_broker() as properties, TemporaryDirectory(prefix="opinionstream-") as folder:
        registry, clients = (
            CollectorRegistry(),
            Clients(KafkaSettings.model_construct(), properties),
        )
        # The input settings are about the file. What reaches the topic is plain records.
        wiring = Wiring(clients, Decoder(InputSettings.model_construct()), registry)
        service_settings = ServiceSettings.model_construct(state_dir=Path(folder))
        stream = KafkaStream(wiring, Learner(wiring, service_settings, engines.open))

        def welcome(url: str) -> None:
            source = input or "a synthetic, model-labelled stream"
            console.print(_WELCOME.format(source=source, rate=rate, url=url))
            threading.Thread(
                target=_replay, args=(clients, stream, posts, rate), daemon=True
            ).start()

        run_service(stream, registry, http_settings, welcome)


def _read(path: Path, settings: InputSettings) -> Iterator[Record]:
    """Reads the first posts now, so that a file that cannot be read stops the command."""
    batches = read_with_progress(path, settings)
    return chain(next(batches, []), chain.from_iterable(batches))


def _replay(clients: Clients, stream: KafkaStream, posts: Iterator[Record], rate: float) -> None:
    engine, sent = stream.engine, 0
    try:
        for sent in feed(clients, posts, rate, _MOST_UNREAD, partition=0):
            while engine and engine.stats().documents_seen < sent - _MOST_UNREAD:
                time.sleep(0.002)
    except UserError as error:
        console.print(f"error: {error}")
    console.print(f"The replay ended after {sent:,} posts. The service runs on until Ctrl-C.")
