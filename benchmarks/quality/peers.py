# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "huggingface-hub", "onnxruntime", "river", "scikit-learn", "tokenizers>=1",
#     "vaderSentiment", "vowpalwabbit",
# ]
# ///
"""Measures the kappa of five peers, and writes it to peers.json for compare.py.

    uv run benchmarks/quality/peers.py DATA_FOLDER [STREAM ...]

A peer's free settings are chosen by cross-validation on the seed, never on the stream.
"""

import argparse
import json
import re
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import pairwise, product
from pathlib import Path
from statistics import mode

import vowpalwabbit
from embeddings import embed
from river.naive_bayes import MultinomialNB
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import StratifiedKFold
from streams import STREAMS, Posts, load
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

RESULTS = Path(__file__).with_name("peers.json")
WORD = re.compile(r"[\w']+|[!?]|[\U0001f300-\U0001faff\u2600-\u27bf]")
LOGISTIC = {"C": [1, 3, 10, 30, 100], "class_weight": [None, "balanced"]}
MOST_EMBEDDED = 50_000  # of a longer stream, the transformer scores every tenth post

Peer = Callable[..., list[str]]


def words(text: str) -> list[str]:
    return WORD.findall(text.lower())


def vader(posts: Posts) -> list[str]:
    """Its authors' thresholds. With no neutral class, the seed's commoner class stands in."""
    score = SentimentIntensityAnalyzer().polarity_scores
    between = "neutral" if "neutral" in posts.seed_labels else mode(posts.seed_labels)
    compounds = (score(text)["compound"] for text in posts.texts)
    return ["positive" if c >= 0.05 else "negative" if c <= -0.05 else between for c in compounds]


def tfidf(posts: Posts, bigrams: bool, **settings: object) -> list[str]:
    vectorizer = TfidfVectorizer(
        tokenizer=words, token_pattern=None, ngram_range=(1, 1 + bigrams), sublinear_tf=True
    )
    model = LogisticRegression(max_iter=1_000, **settings)
    model.fit(vectorizer.fit_transform(posts.seed_texts), posts.seed_labels)
    return model.predict(vectorizer.transform(posts.texts)).tolist()


def minilm(posts: Posts, **settings: object) -> list[str]:
    """Here the texts have already been replaced by their embeddings."""
    model = LogisticRegression(max_iter=1_000, **settings).fit(posts.seed_texts, posts.seed_labels)
    return model.predict(posts.texts).tolist()


def river(posts: Posts, bigrams: bool, alpha: float) -> list[str]:
    def features(text: str) -> dict[object, int]:
        found = words(text)
        return dict.fromkeys([*found, *(pairwise(found) if bigrams else ())], 1)

    model, predicted = MultinomialNB(alpha), []
    for text, label in zip(posts.seed_texts, posts.seed_labels, strict=True):
        model.learn_one(features(text), label)
    for text, label in zip(posts.texts, posts.given, strict=True):
        predicted.append(model.predict_one(features(text)))
        if label:
            model.learn_one(features(text), label)
    return predicted


def vowpal(posts: Posts, bigrams: bool, rate: float, passes: int) -> list[str]:
    classes = sorted(set(posts.seed_labels))
    options = f"--quiet --oaa {len(classes)} --loss_function logistic -b 22 -l {rate}"
    model, predicted = vowpalwabbit.Workspace(options + " --ngram 2" * bigrams), []

    def example(text: str, label: str | None = None) -> str:
        return f"{classes.index(label) + 1 if label else ''} | {' '.join(words(text))}"

    for pair in list(zip(posts.seed_texts, posts.seed_labels, strict=True)) * passes:
        model.learn(example(*pair))
    for text, label in zip(posts.texts, posts.given, strict=True):
        predicted.append(classes[model.predict(example(text)) - 1])
        if label:
            model.learn(example(text, label))
    model.finish()
    return predicted


ONLINE = {
    "river MultinomialNB": (river, {"bigrams": [False, True], "alpha": [0.1, 0.3, 1]}),
    "Vowpal Wabbit": (vowpal, {"bigrams": [False, True], "rate": [0.5, 2], "passes": [1, 5]}),
}
PEERS = {
    "VADER": (vader, {}),
    "TF-IDF + LR": (tfidf, {"bigrams": [False, True], **LOGISTIC}),
    **ONLINE,
    "MiniLM + LR": (minilm, LOGISTIC),
}


def tuned(peer: Peer, grid: dict[str, list], posts: Posts) -> Peer:
    texts, labels = posts.seed_texts, posts.seed_labels
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(labels, labels))

    def kappa_on_seed(candidate: Peer) -> float:
        truth, predicted = [], []
        for train, test in folds:
            parts = [
                [column[n] for n in rows] for rows in (train, test) for column in (texts, labels)
            ]
            predicted += candidate(Posts(*parts, given=[None] * len(test)))
            truth += parts[-1]
        return cohen_kappa_score(truth, predicted)

    choices = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return max((partial(peer, **choice) for choice in choices), key=kappa_on_seed)


def embedded(posts: Posts, cache: Path) -> Posts:
    step = 10 if len(posts.texts) > MOST_EMBEDDED else 1
    seed, stream = embed(posts.seed_texts, cache), embed(posts.texts[::step], cache)
    return Posts(seed, posts.seed_labels, stream, posts.labels[::step], posts.given[::step])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of NAME.jsonl.gz files")
    parser.add_argument("streams", nargs="*", default=STREAMS, help="measure only these again")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "minilm.sqlite"))
    arguments = parser.parse_args()
    results = json.loads(RESULTS.read_text())
    for stream_name in arguments.streams:
        stream = STREAMS[stream_name]
        loaded = load(arguments.data, stream)
        for name, (peer, grid) in (ONLINE if stream.label_share else PEERS).items():
            posts = embedded(loaded, arguments.cache) if peer is minilm else loaded
            kappa = cohen_kappa_score(posts.labels, tuned(peer, grid, posts)(posts))
            results.setdefault(name, {})[stream_name] = round(kappa, 3)
            print(f"{stream_name:14} {name:20} {kappa:.3f}", flush=True)
        RESULTS.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
