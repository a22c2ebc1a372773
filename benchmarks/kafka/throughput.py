"""Kafka to Kafka, one post a message, against a bare confluent-kafka loop that only copies them.

    python -m benchmarks.kafka.throughput DATA

The two take turns on the same backlog. Each is timed from its first output to its last.
"""

from contextlib import closing

import psutil
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from benchmarks.kafka.rig import arguments, open_rig, spread, stream_of, wait_until_it_holds


def copy(kafka, size):
    """Tuned as the service is: left at its defaults, the consumer naps a second at a time."""
    reader = {"group.id": "copy", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
    producer = Producer(kafka.client | {"acks": "all", "compression.type": "lz4"})
    output = f"{kafka.topic}.predictions"
    with closing(Consumer(kafka.client | reader)) as consumer:
        consumer.assign([TopicPartition(kafka.topic, 0, OFFSET_BEGINNING)])
        while size:
            messages = consumer.consume(min(size, 1_000), 1)
            for message in messages:
                producer.produce(output, message.value(), message.key())
            producer.poll(0)
            while len(producer) > 90_000:
                producer.poll(0.001)
            size -= len(messages)
    producer.flush()


def rate_of(kafka, skipped, size):
    times = [message.timestamp()[1] for message in stream_of(kafka, ".predictions")][skipped:]
    assert len(times) == size
    return size / (max(times) - min(times)) * 1000


def main():
    options = arguments(__doc__, posts=500_000, rounds=5)
    size, bare, ours, processor = options.posts, [], [], []
    with open_rig(options.data) as rig:
        path = rig.posts(size)
        for turn in range(options.rounds + 1):
            kafka = rig.deployment()
            kafka.create(".predictions")
            rig.produce(kafka, path).wait()
            copy(kafka, size)
            copied = rate_of(kafka, 0, size)
            with rig.serve(kafka) as service:
                service.wait_until_logged("serving on")
                process = psutil.Process(service.process.pid)
                before = sum(process.cpu_times()[:2])
                wait_until_it_holds(kafka, ".predictions", 2 * size)
                used = sum(process.cpu_times()[:2]) - before
            if turn:  # the first round warms the broker's JVM
                bare.append(copied)
                ours.append(rate_of(kafka, size, size))
                processor.append(size / used)
    print(f"bare copy loop  {spread(bare)} messages a second")
    print(f"opinionstream   {spread(ours)} posts a second; {spread(processor)} a CPU-second")
    print(f"ratio           {spread([a / b for a, b in zip(ours, bare, strict=True)], '.0%')}")


if __name__ == "__main__":
    main()
