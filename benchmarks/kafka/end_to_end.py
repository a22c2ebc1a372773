"""All of Sentiment140 through produce, Kafka and serve, while /classify and Prometheus ask.

    python -m benchmarks.kafka.end_to_end DATA

Needs Linux, and prometheus on the PATH. Fails if a prediction is missing, if kappa does not move,
or if resident memory passes 700 MB.
"""

import gzip
import json
import re
import time
from pathlib import Path

from benchmarks.kafka.rig import arguments, open_rig, stream_of
from tests.support.broker import wait_for
from tests.support.prometheus import run_prometheus

MOST_MEGABYTES = 700
CONFIG = {"global": {}, "scrape_configs": [{"job_name": "service"}]}


def peak_megabytes(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def main():
    with open_rig(arguments(__doc__).data) as rig:
        with gzip.open(rig.source) as lines:
            ids = {str(json.loads(line)["id"]).encode() for line in lines}
        kafka, answers = rig.deployment(), 0
        service = rig.serve(kafka, "--snapshot-seconds", 10)
        with service, run_prometheus(CONFIG, [service.url], rig.folder) as ask:
            wait_for(lambda: ask("up == 1"))
            started = time.monotonic()
            with rig.produce(kafka, rig.source) as producer:
                while service.metric("predictions_written_total") < len(ids):
                    assert not producer.poll(), "produce failed"
                    answers += "label" in service.classify("what a lovely day")
                    time.sleep(0.2)
            seconds = time.monotonic() - started
            wait_for(lambda: kafka.committed() == len(ids))
            megabytes, [series] = peak_megabytes(service), ask("opinionstream_kappa[1h]")
            service.stop()
        missing = ids - {message.key() for message in stream_of(kafka, ".predictions")}
    kappas = {float(value) for _, value in series["values"] if value != "NaN"}
    print(f"{len(ids):,} posts in {seconds:.1f} s: {len(ids) / seconds:,.0f} a second")
    print(f"{len(missing)} missing; /classify answered all {answers} requests")
    print(f"Prometheus saw {len(kappas)} values of kappa, {min(kappas):.2f} to {max(kappas):.2f}")
    print(f"peak resident memory {megabytes:.0f} MB")
    assert not missing
    assert len(kappas) > 1
    assert megabytes < MOST_MEGABYTES


if __name__ == "__main__":
    main()
