"""Splits a batch of posts into hashed tokens, with no Python object per token.

>>> tokenise(["RT @ana: Sooooo GOOD &lt;3 https://t.co/x #win"]).words(0)
['rt', '@', 'soo', 'good', '<3', '://', 'win']
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from opinionstream.arrays import Ints, Keys
from opinionstream.compiled import inline, kernel
from opinionstream.text.characters import SPACE, Characters, characters
from opinionstream.text.keys import chained, word_key
from opinionstream.text.normaliser import LOOKAHEAD, Line, normalise
from opinionstream.text.scanner import LINK, MENTION, Chars, scan

_RETWEET, _LINK, _MENTION = (
    np.array(list(map(ord, word)), np.uint32) for word in ("rt", LINK, MENTION)
)


class Tokens(NamedTuple):
    starts: Ints
    """Text i owns the tokens starts[i]:starts[i + 1]."""
    keys: Keys
    fingerprints: Keys
    """One per text, and the same for its retweets: `RT`, mentions and links do not count."""
    spans: NDArray[np.int32]
    """Where each token starts and ends in its own text, in code points."""
    spelling: Chars
    spelling_starts: Ints

    def word(self, token: int) -> str:
        start, end = self.spelling_starts[token : token + 2]
        return "".join(map(chr, self.spelling[start:end]))

    def words(self, text: int) -> list[str]:
        return [self.word(token) for token in range(*self.starts[text : text + 2])]


def tokenise(texts: Sequence[str]) -> Tokens:
    raw = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    return Tokens(*_tokenise(raw, lengths, *characters()))


@kernel
def _tokenise(
    raw: Chars, lengths: Ints, *tables: np.ndarray
) -> tuple[Ints, Keys, Keys, NDArray[np.int32], Chars, Ints]:
    table = Characters(*tables)
    room = (lengths.max() if len(lengths) else 0) + LOOKAHEAD + 1
    line = Line(
        np.full(room, ord(" "), np.uint32), np.zeros(room, np.uint8), np.zeros(room, np.int32)
    )
    # At worst every character is a token. Pages that are never written cost no memory.
    most = len(raw) + 1
    tokens = Tokens(
        np.zeros(len(lengths) + 1, np.int64),
        np.empty(most, np.uint64),
        np.empty(len(lengths), np.uint64),
        np.empty((most, 2), np.int32),
        np.empty(most, np.uint32),
        np.empty(most, np.int64),
    )
    count = _fill(tokens, raw, lengths, table, line)
    return (
        tokens.starts,
        tokens.keys[:count],
        tokens.fingerprints,
        tokens.spans[:count],
        tokens.spelling[: tokens.spelling_starts[count]],
        tokens.spelling_starts[: count + 1],
    )


@inline
def _fill(tokens: Tokens, raw: Chars, lengths: Ints, table: Characters, line: Line) -> int:
    ignored = (word_key(_RETWEET), word_key(_LINK), word_key(_MENTION))
    count = read = spelled = tokens.spelling_starts[0] = 0
    for text in range(len(lengths)):
        end = normalise(raw[read : read + lengths[text]], table, line)
        read += lengths[text]
        at, fingerprint = 1, np.uint64(1)
        while at < end:
            start = at + (line.kinds[at] == SPACE)
            at, written = scan(line, start, tokens.spelling[spelled:])
            if written:
                key = word_key(tokens.spelling[spelled : spelled + written])
                if key not in ignored:
                    fingerprint = chained(fingerprint, key)
                spelled += written
                tokens.keys[count] = key
                tokens.spans[count, 0] = line.origins[start]
                tokens.spans[count, 1] = line.origins[at]
                count += 1
                tokens.spelling_starts[count] = spelled
        tokens.starts[text + 1], tokens.fingerprints[text] = count, fingerprint
    return count
