"""The right to learn, which one process holds at a time.

Learners join one consumer group, and the one that is given the model topic's partition holds the
lease. It renews it by committing an offset there: the broker refuses that from a member it has
dropped, and otherwise keeps the member for another session. The holder stops before that runs out.
"""

import logging
import threading
import time

import msgspec
from confluent_kafka import OFFSET_END, Consumer, KafkaException, TopicPartition

from opinionstream.kafka.clients import Clients, failure
from opinionstream.kafka.shelf import Publication, lease_group

log = logging.getLogger(__name__)

_SAFE_SHARE = 0.8
_RENEWALS_PER_SESSION = 5


class Lease:
    def __init__(self, clients: Clients, identity: str) -> None:
        """A process that comes back with the same identity need not wait out its old session."""
        self.publication: Publication | None = None
        """The current publication, while the lease is held."""
        self.held_elsewhere = False
        self._topic = clients.topics.model
        self._session = int(clients.setting("session.timeout.ms")) / 1000
        self._consumer = clients.consumer(lease_group(clients), {"group.instance.id": identity})
        # Commits and rebalances exclude each other, so no commit outlives its term.
        self._lock = threading.Lock()
        self._joined = self._assigned = self._informed = False
        self._terms = 0
        self._renewed_at = -float("inf")

    @property
    def term(self) -> int | None:
        """A number that changes whenever another process may have learned. None: do not learn."""
        valid = time.monotonic() < self._renewed_at + self._session * _SAFE_SHARE
        return self._terms if valid else None

    def keep(self) -> None:
        """Call often: joins the group, follows its decisions and renews the lease."""
        with self._lock:
            if not self._joined:
                self._consumer.subscribe([self._topic], self._on_assign, self._on_revoke)
                self._joined = True
            message = self._consumer.poll(0)
            if message is not None and (error := message.error()):
                raise KafkaException(error)
            if self._assigned and not self._informed:
                self._consumer.pause(self._consumer.assignment())
                self.publication = Publication.current(self._consumer, self._topic)
                self._informed = True
            due = time.monotonic() > self._renewed_at + self._session / _RENEWALS_PER_SESSION
            if self._assigned and due:
                self._renew(self.publication)

    def require(self, term: int) -> None:
        if term != self.term:
            raise failure("this process no longer holds the lease")

    def announce(self, publication: Publication, term: int) -> None:
        with self._lock:
            self.require(term)
            self._renew(publication)

    def release(self) -> None:
        with self._lock:
            # Without this, a member with an identity would keep its place until its session ends.
            self._consumer.unsubscribe()
            deadline = time.monotonic() + 1
            while self._assigned and time.monotonic() < deadline:
                self._consumer.poll(0.01)
            self._consumer.close()

    def _renew(self, publication: Publication | None) -> None:
        asked_at = time.monotonic()
        note = TopicPartition(self._topic, 0, 0)
        if publication:
            text = msgspec.json.encode(publication).decode()
            note = TopicPartition(self._topic, 0, publication.offset, text)
        [answer] = self._consumer.commit(offsets=[note], asynchronous=False)
        if answer.error:
            raise KafkaException(answer.error)
        self.publication, self._renewed_at = publication, asked_at

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        consumer.incremental_assign(
            [TopicPartition(given.topic, given.partition, OFFSET_END) for given in partitions]
        )
        if any(given.partition == 0 for given in partitions):
            self._assigned, self._informed = True, False
            self._terms += 1
        elif not self._assigned and not self.held_elsewhere:
            log.info("another learner is at work; standing by")
        self.held_elsewhere = not self._assigned

    def _on_revoke(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        if any(taken.partition == 0 for taken in partitions):
            self._assigned, self._renewed_at = False, -float("inf")
