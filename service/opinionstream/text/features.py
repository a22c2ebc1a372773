"""Word pairs."""

import numpy as np

from opinionstream.compiled import kernel
from opinionstream.text.keys import chained


@kernel
def pair_key(first: np.uint64, second: np.uint64) -> np.uint64:
    return chained(first, second)
