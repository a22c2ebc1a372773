import socket
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from prometheus_client import CollectorRegistry

from opinionstream.engine import Engine
from opinionstream.http.app import create_app
from opinionstream.http.server import Server
from opinionstream.settings.http import HttpSettings
from opinionstream.settings.model import ModelSettings
from opinionstream.stream import Status, StreamUnavailableError
from tests.support.posts import make_posts


class DirectStream:
    """A real engine with no broker in between: feedback is learned as it is submitted."""

    def __init__(self):
        self.engine = Engine.from_seed(ModelSettings(), make_posts(300, seed=1))
        self.now = Status("all", alive=True, connected=True, lag=7, problem=None)
        self.submitted = []

    def start(self):
        pass

    def stop(self):
        pass

    def status(self):
        return self.now

    def submit(self, feedback):
        if not self.now.connected:
            raise StreamUnavailableError("the broker did not answer")
        self.submitted += feedback
        for item in [] if self.now.following else feedback:
            self.engine.feedback(item)


@contextmanager
def serving(stream, **settings):
    """Always on loopback, whatever host the settings tell the application."""
    app = create_app(stream, CollectorRegistry(), HttpSettings(**settings))
    started = threading.Event()
    server = Server(app, started.set)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            assert started.wait(60)
            with httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def stream():
    return DirectStream()


@pytest.fixture
def start(stream):
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(serving(stream, **settings))


@pytest.fixture
def client(start):
    return start()
