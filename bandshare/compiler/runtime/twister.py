"""The Mersenne Twister MT19937 (Matsumoto and Nishimura, 1998), seeded and read as Python's `random` does it.

All other methods, such as `choices`, are translated from the standard library's own text.
"""

from random import Random
from typing import Any

from bandshare.compiler.runtime.heap import NEXT_TWISTER, SEEDED_AT_ONCE, TWISTER_BYTES, TWISTERS_END, UNSEEDED
from bandshare.compiler.runtime.marks import implements
from bandshare.compiler.runtime.numbers import whole
from bandshare.compiler.runtime.primitives import (
    give_up,
    out_of_line,
    register,
    set_register,
    set_word_at,
    word_at,
)

WORDS = 624
SHIFT = 397
WORD_MASK = 0xFFFFFFFF
WORDS_WITH_KEY = TWISTER_BYTES // 4
LANES = tuple(range(SEEDED_AT_ONCE))


@implements(Random)
class Twister(Random):
    def __init__(self, seed: Any, /) -> None:
        self.words = register(NEXT_TWISTER)
        self.drawn = WORDS
        self.gauss_next = None
        if self.words + SEEDED_AT_ONCE * TWISTER_BYTES > register(TWISTERS_END):
            give_up("too many random generators are made")
        set_register(NEXT_TWISTER, self.words + TWISTER_BYTES)
        key = abs(whole(seed))  # its words wait behind the state, each with its place in the key added
        set_word_at(self.words, WORDS, (key >> 32) + 1 if key > WORD_MASK else key)
        set_word_at(self.words, WORDS + 1, key)

    def word(self) -> int:
        if self.drawn == WORDS:
            _twist(self.words)
            self.drawn = 0
        self.drawn += 1
        return _tempered(word_at(self.words, self.drawn - 1))

    def random(self) -> float:
        at = self.drawn
        if 0 <= at < WORDS - 1:  # both words are ready
            high = _tempered(word_at(self.words, at))
            low = _tempered(word_at(self.words, at + 1))
            self.drawn = at + 2
        else:
            high = self.word()
            low = self.word()
        return ((high >> 5) * 67108864 + (low >> 6)) * (1 / 9007199254740992)

    def getrandbits(self, bits: int, /) -> int:
        if not 0 <= whole(bits) < 64:
            give_up("a whole number needs more than 64 bits")
        if bits > 32:
            return self.word() | self.word() >> (64 - bits) << 32
        return self.word() >> (32 - bits) if bits else 0

    def seed(self, *_: Any) -> None:
        give_up("seed() is not compiled")


def _tempered(word: int) -> int:
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680
    word ^= word << 15 & 0xEFC60000
    return word ^ word >> 18


def _seed(first: int) -> None:
    """Each seed is a key of one or two words, which is mixed into the state that 19650218 gives.

    Every word waits for the one before, so several generators are seeded at once.
    """
    plain = 19650218
    for lane in LANES:
        set_word_at(first, lane * WORDS_WITH_KEY, plain)
    for index in range(1, WORDS):
        plain = (1812433253 * (plain ^ plain >> 30) + index) & WORD_MASK
        for lane in LANES:
            words = first + lane * TWISTER_BYTES
            set_word_at(words, index, _mixed(plain, words, index - 1, 1664525) + word_at(words, WORDS + (index & 1)))
    for lane in LANES:
        words = first + lane * TWISTER_BYTES
        set_word_at(words, 1, _mixed(word_at(words, 1), words, WORDS - 1, 1664525) + word_at(words, WORDS))
    for index in range(2, WORDS):
        for lane in LANES:
            words = first + lane * TWISTER_BYTES
            set_word_at(words, index, _mixed(word_at(words, index), words, index - 1, 1566083941) - index)
    for lane in LANES:
        words = first + lane * TWISTER_BYTES
        set_word_at(words, 1, _mixed(word_at(words, 1), words, WORDS - 1, 1566083941) - 1)
        set_word_at(words, 0, 0x80000000)


def _mixed(word: int, words: int, before: int, factor: int) -> int:
    return (word ^ (word_at(words, before) ^ word_at(words, before) >> 30) * factor) & WORD_MASK


@out_of_line
def _twist(words: int) -> None:
    while (unseeded := register(UNSEEDED)) <= words:
        _seed(unseeded)
        set_register(UNSEEDED, min(unseeded + len(LANES) * TWISTER_BYTES, register(NEXT_TWISTER)))
    for index in range(WORDS - SHIFT):
        _renew(words, index, index + 1, index + SHIFT)
    for index in range(WORDS - SHIFT, WORDS - 1):
        _renew(words, index, index + 1, index + SHIFT - WORDS)
    _renew(words, WORDS - 1, 0, SHIFT - 1)


def _renew(words: int, index: int, following: int, far: int) -> None:
    joined = word_at(words, index) & 0x80000000 | word_at(words, following) & 0x7FFFFFFF
    set_word_at(words, index, word_at(words, far) ^ joined >> 1 ^ (joined & 1) * 0x9908B0DF)
