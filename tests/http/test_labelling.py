from dataclasses import replace

import pytest

from tests.support.posts import make_posts


@pytest.fixture(autouse=True)
def _recent_posts(stream):
    stream.engine.process(make_posts(200, labelled=0))


def counted(client):
    stats = client.get("/model/stats").json()
    return stats["labels_seen"], stats["window_labels"]


def test_labels_come_by_id_or_by_text_and_a_repeat_counts_once(client):
    labels = [{"id": 7, "label": " Positive"}, {"text": "never seen", "label": "negative"}]
    for body, accepted in [(labels, 2), (labels[0], 1), (labels[1], 1)]:
        answer = client.post("/feedback", json=body)
        assert (answer.status_code, answer.json()) == (202, {"accepted": accepted})
    assert counted(client) == (2, 2)


@pytest.mark.parametrize(
    ("item", "status", "hint"),
    [
        ({"id": "gone", "label": "positive"}, 404, "gone"),
        ({"id": "1", "label": "happy"}, 422, "negative"),
        ({"label": "positive"}, 422, '"text"'),
        ({"id": "1"}, 422, "label"),
    ],
)
def test_one_bad_label_refuses_the_whole_request(client, stream, item, status, hint):
    refusal = client.post("/feedback", json=[{"id": "0", "label": "positive"}, item])
    assert (refusal.status_code, stream.submitted) == (status, [])
    assert hint in refusal.json()["detail"]


def test_a_replica_forwards_an_id_it_does_not_know_yet_but_no_unknown_class(client, stream):
    stream.now = replace(stream.now, role="replica", following=True)
    assert client.post("/feedback", json={"id": "newer", "label": "positive"}).status_code == 202
    assert client.post("/feedback", json={"id": "newer", "label": "happy"}).status_code == 422
    assert [(item.id, item.label) for item in stream.submitted] == [("newer", "positive")]


def test_feedback_is_not_confirmed_while_the_broker_is_away(client, stream):
    stream.now = replace(stream.now, connected=False)
    assert client.post("/feedback", json={"id": "0", "label": "positive"}).status_code == 503


def test_posts_from_the_review_queue_stay_out_of_kappa_even_if_the_client_does_not_say(client):
    first, second = client.get("/review?limit=2").json()["posts"]
    labels = [
        {"id": first["id"], "label": "positive"},
        {"text": second["text"], "label": "negative"},
    ]
    client.post("/feedback", json=labels)
    assert counted(client) == (2, 0)
    assert first["id"] not in [post["id"] for post in client.get("/review").json()["posts"]]
