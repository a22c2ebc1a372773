"""Finishes the image: writes the sample's files, and compiles the kernels by using them.

bin/opinionstream runs the service with these kernels. One that is missed here costs only the
seconds to compile it at run time.
"""

from itertools import islice
from pathlib import Path

import msgspec

from opinionstream import archive, sample
from opinionstream.engine import Engine
from opinionstream.mood.rising import rising_words
from opinionstream.records import Feedback
from opinionstream.retraining.material import Material
from opinionstream.retraining.training import Training
from opinionstream.settings.model import ModelSettings, Strategy
from opinionstream.settings.retraining import Method, RetrainingSettings

HOME = Path(__file__).parent


def write_sample() -> None:
    (HOME / "sample").mkdir()
    for name, posts in (("seed", sample.seed()), ("stream", list(sample.stream()))):
        (HOME / "sample" / f"{name}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(posts))


def use_kernels() -> None:
    seed, posts = sample.seed(), list(islice(sample.stream(), 2_000))
    material = Material.gather(seed, [post.text for post in posts])
    retrained = Training(material, RetrainingSettings(max_rounds=1)).fit(Method.BI_SSL)
    for strategy in (Strategy.ANCHORED, Strategy.ADAPT_FULL):
        engine = Engine.from_seed(ModelSettings(strategy=strategy, max_features=1_024), seed)
        engine.process(posts)
        engine.promote(retrained)
        engine = Engine.restore(archive.load(archive.dump(engine.archive()), "the snapshot"))
        engine.process(posts)
        engine.feedback(Feedback("positive", text="a text of its own"))
        engine.explain(posts[0].text)
        engine.explain(posts[0].text, "retrained")
        engine.review(1)
        engine.top_words()
        rising_words(*engine.recent_posts(), engine.classes)


write_sample()
use_kernels()
