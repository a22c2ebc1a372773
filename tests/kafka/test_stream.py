import json

from tests.support.broker import wait_for
from tests.support.commands import opinionstream
from tests.support.posts import make_posts, write_posts


def test_one_partition_gives_the_predictions_of_run_even_across_a_restart(
    kafka, serve, seed, tmp_path
):
    posts = make_posts(6_000, labelled=0.1)
    flags = [*seed, "--batch-size", 170, "--max-features", 32_768]
    run = opinionstream("run", "--input", write_posts(tmp_path / "all.jsonl", posts), *flags)

    opinionstream("produce", write_posts(tmp_path / "first.jsonl", posts[:2_500]), env=kafka.env)
    service = serve(*flags, "--batch-seconds", 0)
    service.wait_until_seen(2_500)
    service.stop()
    assert kafka.committed() == 2_500

    kafka.send([*posts[2_500:4_000], posts[4_000:5_000], *posts[5_000:]])
    service = serve(*flags, "--batch-seconds", 0)

    assert kafka.predictions(6_000) == [json.loads(line) for line in run.stdout.splitlines()]
    assert service.stats()["documents_seen"] == 6_000
    wait_for(lambda: service.metric("lag_messages") == 0)
    assert service.metric("predictions_written_total") == 3_500
