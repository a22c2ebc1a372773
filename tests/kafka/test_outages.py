"""Faults of the broker itself."""

import math

import pytest

from tests.support.broker import Deployment, wait_for
from tests.support.posts import make_posts

POSTS = make_posts(40_000, labelled=0.1)
SHORT_SESSION = {"OPINIONSTREAM_KAFKA_SESSION_TIMEOUT_MS": "3000"}


@pytest.fixture
def kafka(own_broker):
    yield Deployment(own_broker.address)
    own_broker.start()


def check_tells_the_truth(service):
    health = wait_for(
        lambda: (health := service.health())["problem"] and not health["connected"] and health
    )
    wait_for(lambda: "does not answer" in service.health()["problem"])
    assert health["alive"]
    assert service.get("/readyz").status_code == 200
    assert (service.metric("broker_up"), service.metric("stream_stalled")) == (0, 1)
    assert math.isnan(service.metric("lag_messages"))
    assert service.classify("positive1 positive2")["label"] == "positive"


def check_recovers(service, kafka, expected):
    assert all(each == expected[each["id"]] for each in kafka.predictions(len(expected)))
    wait_for(lambda: service.health()["connected"] and not service.health()["problem"])
    assert service.stats()["documents_seen"] == len(expected)
    assert service.metric("gaps_total") == 0


def test_broker_down_at_start(own_broker, kafka, serve, seed, undisturbed):
    own_broker.stop()
    service, impatient = serve(*seed, "--batch-seconds", 0), serve(*seed, state="other")
    check_tells_the_truth(service)
    refusal = service.post("/feedback", {"text": "a", "label": "positive"})
    assert refusal.status_code == 503
    impatient.wait_until_logged("does not answer")
    impatient.stop()

    own_broker.start()
    kafka.send(POSTS[:1_000])

    check_recovers(service, kafka, undisturbed(POSTS[:1_000]))


def test_broker_restarts_mid_stream(own_broker, kafka, serve, seed, undisturbed):
    kafka.send(POSTS[:-1_000])
    service = serve(*seed, "--batch-seconds", 0, "--snapshot-seconds", 1)
    service.wait_until_seen(1)

    own_broker.stop()
    check_tells_the_truth(service)
    own_broker.start()
    kafka.send(POSTS[-1_000:])

    check_recovers(service, kafka, undisturbed(POSTS))


def test_broker_pauses_past_the_session_timeout(own_broker, kafka, serve, seed, undisturbed):
    kafka.send(POSTS[:-1_000])
    service = serve(*seed, "--batch-seconds", 0, "--snapshot-seconds", 1, env=SHORT_SESSION)
    service.wait_until_seen(1)

    own_broker.freeze()
    check_tells_the_truth(service)  # takes five seconds
    own_broker.thaw()
    kafka.send(POSTS[-1_000:])

    check_recovers(service, kafka, undisturbed(POSTS))
