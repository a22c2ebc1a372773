"""AdaStream as the paper states it, keeping every document: slow, and plainly right."""

from collections import Counter
from math import exp, log2, prod


class Paper:
    def __init__(self, strategy, seed, alpha, decay):
        self.strategy, self.alpha, self.now = strategy, alpha, 0
        self.ages = strategy in ("adapt-full", "adapt-bwd")
        self.decay = decay if self.ages else 0
        self.documents = [(words, label, 0) for words, label in seed]
        self.classes = sorted({label for _, label in seed})

    def age(self, arrival):
        """Definition 2."""
        return exp(-self.decay * (self.now - arrival))

    def probabilities(self, words):
        """Eq. 1, with Eq. 5 where documents age and Eq. 2 where they do not."""
        vocabulary = {word for document, _, _ in self.documents for word in document}
        weight = sum(self.age(arrival) for _, _, arrival in self.documents)
        above, below = (self.age(0), weight) if self.ages else (1, len(vocabulary))
        joint = []
        for name in self.classes:
            counts, prior = Counter(), 0
            for document, label, arrival in self.documents:
                if label == name:
                    prior += self.age(arrival) / weight
                    for word in document:
                        counts[word] += self.age(arrival)
            known = [word for word in words if word in vocabulary]
            joint.append(
                prior * prod((counts[w] + above) / (counts.total() + below) for w in known)
            )
        return [value / sum(joint) for value in joint]

    def usefulness(self, words, label):
        """Definition 1."""
        extended = [*self.documents, (words, label, self.now)]
        return sum(entropy(self.documents, word) - entropy(extended, word) for word in set(words))

    def adapt(self, batch):
        """One timepoint of Algorithm 1, for (words, true label, predicted label) triples."""
        self.now += 1
        for words, truth, predicted in batch:
            if self.strategy == "mnb-baseline":
                self.documents.append((words, truth, self.now))
            elif self.strategy == "self-learner" or (
                self.strategy != "adapt-bwd"
                and self.usefulness(words, predicted) >= self.alpha - 1e-9
            ):
                self.documents.append((words, predicted, self.now))


def entropy(documents, word):
    labels = Counter(label for words, label, _ in documents if word in words)
    return -sum(n / labels.total() * log2(n / labels.total()) for n in labels.values())
