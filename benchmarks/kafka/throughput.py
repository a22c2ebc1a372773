"""Kafka to Kafka, one post a message, against bare confluent-kafka loops that only copy them.

    python -m benchmarks.kafka.throughput DATA

One loop is as most people write it: default settings, a message at a time. The other is tuned as
the service is. All three take turns on the same backlog, each timed from first output to last.
"""

from contextlib import closing

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from benchmarks.kafka.rig import arguments, open_rig, spread, stream_of, wait_until_it_holds


def plain_copy(rig, kafka, size):
    producer, output = Producer(kafka.client), f"{kafka.topic}.predictions"
    with from_the_start(kafka, {}) as consumer:
        for _ in range(size):
            message = consumer.poll()
            try:
                producer.produce(output, message.value(), message.key())
            except BufferError:
                producer.flush()
                producer.produce(output, message.value(), message.key())
            producer.poll(0)
    producer.flush()


def tuned_copy(rig, kafka, size):
    producer = Producer(kafka.client | {"compression.type": "lz4"})
    output = f"{kafka.topic}.predictions"
    with from_the_start(kafka, {"fetch.queue.backoff.ms": 10}) as consumer:
        while size:
            messages = consumer.consume(min(size, 1_000), 1)
            for message in messages:
                producer.produce(output, message.value(), message.key())
            producer.poll(0)
            while len(producer) > 90_000:
                producer.poll(0.001)
            size -= len(messages)
    producer.flush()


def opinionstream(rig, kafka, size):
    with rig.serve(kafka):
        wait_until_it_holds(kafka, ".predictions", len(CONTENDERS) * size)


CONTENDERS = (plain_copy, tuned_copy, opinionstream)


def from_the_start(kafka, tuning):
    consumer = Consumer(kafka.client | {"group.id": "copy", "enable.auto.commit": False} | tuning)
    consumer.assign([TopicPartition(kafka.topic, 0, OFFSET_BEGINNING)])
    return closing(consumer)


def one_round(rig, path, size):
    kafka = rig.deployment()
    kafka.create(".predictions")
    rig.produce(kafka, path).wait()
    for contender in CONTENDERS:
        contender(rig, kafka, size)
    milliseconds = np.array([each.timestamp()[1] for each in stream_of(kafka, ".predictions")])
    return size / np.ptp(milliseconds.reshape(len(CONTENDERS), size), axis=1) * 1000


def main():
    options = arguments(__doc__, posts=500_000, rounds=3)
    with open_rig(options.data) as rig:
        path = rig.posts(options.posts)
        one_round(rig, path, options.posts)  # warms the broker's JVM
        rates = np.array([one_round(rig, path, options.posts) for _ in range(options.rounds)]).T
    for contender, own in zip(CONTENDERS, rates, strict=True):
        share = f"; opinionstream has {spread(rates[-1] / own, '.0%')} of that"
        print(
            f"{contender.__name__:14} {spread(own)} a second{share * (contender != opinionstream)}"
        )


if __name__ == "__main__":
    main()
