"""kill -9 at random moments, then an account of every post.

    python -m benchmarks.kafka.soak DATA

A post learned twice or never would change the predictions after it. So each prediction, repeats
included, must equal the one that `opinionstream run` gives for the same file.
"""

import json
import random
import time
from collections import Counter

from benchmarks.kafka.rig import arguments, open_rig, stream_of
from tests.support.broker import wait_for
from tests.support.commands import opinionstream

WAVE = 10_000
FLAGS = ("--batch-seconds", 0, "--snapshot-seconds", 0.1)


def main():
    options, chance = arguments(__doc__, kills=50), random.Random(0)
    with open_rig(options.data) as rig:
        kafka, path = rig.deployment(), rig.posts(options.kills * WAVE)
        lines, mid_write = path.read_bytes().splitlines(), 0
        for start in range(0, len(lines), WAVE):
            kafka.send([*lines[start : start + WAVE], b"broken"])
            with rig.serve(kafka, *FLAGS) as service:
                if chance.random() < 0.9:  # the others die while they start
                    service.wait_until_logged("learning from")
                time.sleep(chance.uniform(0, 1.5))
            mid_write += any(rig.folder.glob(f"{kafka.topic}/.snapshot-*"))
        with rig.serve(kafka, *FLAGS) as service:
            wait_for(lambda: kafka.committed() == len(lines) + options.kills, seconds=900)
            seen = service.stats()["documents_seen"]
            service.stop()

        run = opinionstream("run", "--seed", rig.seed, "--input", path).stdout.encode()
        expected = {json.loads(line)["id"].encode(): line for line in run.splitlines()}
        written, different = Counter(), 0
        for message in stream_of(kafka, ".predictions"):
            written[message.key()] += 1
            different += message.value() != expected[message.key()]
        dead = {letter["offset"] for letter in kafka.dead_letters()}
    missing = len(expected.keys() - written.keys())
    print(f"{options.kills} kills, {mid_write} of them while a snapshot's file was unfinished")
    print(f"{len(lines):,} posts, {seen:,} seen by the model, {missing} without a prediction")
    print(f"{written.total() - len(written):,} predictions repeated, {different} unlike run's")
    print(f"{len(dead)} of {options.kills} broken messages in the dead letters")
    assert (seen, missing, different, len(dead)) == (len(lines), 0, 0, options.kills)


if __name__ == "__main__":
    main()
