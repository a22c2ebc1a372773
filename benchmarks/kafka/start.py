"""Seconds from starting `serve` to /readyz, and to its first prediction, with a warm kernel cache.

python -m benchmarks.kafka.start DATA
"""

import time

from benchmarks.kafka.rig import arguments, open_rig, spread
from tests.support.broker import wait_for


def timed_start(rig, kafka):
    kafka.send([{"text": "still here?"}])
    started = time.monotonic()
    with rig.serve(kafka) as service:
        service.get("/readyz").raise_for_status()
        ready = time.monotonic() - started
        wait_for(lambda: service.metric("predictions_written_total"))
        predicting = time.monotonic() - started
        wait_for(lambda: service.stats()["lag"] == 0)
        service.stop()
    return ready, predicting


def main():
    options = arguments(__doc__, history=400_000, rounds=5)
    with open_rig(options.data) as rig:
        kafka = rig.deployment()
        rig.produce(kafka, rig.posts(options.history)).wait()
        timed_start(rig, kafka)
        starts = {
            "from a seed": [timed_start(rig, rig.deployment()) for _ in range(options.rounds)],
            "from a snapshot": [timed_start(rig, kafka) for _ in range(options.rounds)],
        }
        megabytes = max(rig.folder.glob(f"{kafka.topic}/snapshot-*")).stat().st_size / 1e6
    for name, times in starts.items():
        ready, predicting = (spread(each, ".1f") for each in zip(*times, strict=True))
        print(f"{name:16} ready {ready} s, first prediction {predicting} s")
    print(f"the snapshot has {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
