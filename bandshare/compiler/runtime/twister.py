"""The Mersenne Twister MT19937 (Matsumoto and Nishimura, 1998), seeded and read as Python's `random` does it.

All other methods, such as `choices`, are translated from the standard library's own text.
"""

from random import Random
from typing import Any

from bandshare.compiler.runtime.heap import NEXT_TWISTER, TWISTER_BYTES, TWISTERS_END
from bandshare.compiler.runtime.numbers import whole
from bandshare.compiler.runtime.primitives import (
    give_up,
    out_of_line,
    register,
    set_register,
    set_word_at,
    stands_for,
    word_at,
)

WORDS, SHIFT, WORD = TWISTER_BYTES // 4, 397, 0xFFFFFFFF


@stands_for(Random)
class Twister(Random):
    def __init__(self, seed: Any, /) -> None:
        self.words, self.drawn, self.gauss_next = register(NEXT_TWISTER), WORDS, None
        if self.words == register(TWISTERS_END):
            give_up("too many random generators are made")
        set_register(NEXT_TWISTER, self.words + TWISTER_BYTES)
        _seed(self.words, abs(whole(seed)))

    def word(self) -> Any:
        if self.drawn == WORDS:
            _twist(self.words)
            self.drawn = 0
        word = word_at(self.words, self.drawn)
        self.drawn += 1
        word ^= word >> 11
        word ^= word << 7 & 0x9D2C5680
        word ^= word << 15 & 0xEFC60000
        return word ^ word >> 18

    def random(self) -> Any:
        return ((self.word() >> 5) * 67108864 + (self.word() >> 6)) * (1 / 9007199254740992)

    def getrandbits(self, bits: Any, /) -> Any:
        if not 0 <= whole(bits) < 64:
            give_up("a whole number needs more than 64 bits")
        if bits > 32:
            return self.word() | self.word() >> (64 - bits) << 32
        return self.word() >> (32 - bits) if bits else 0

    def seed(self, *_: Any) -> None:
        give_up("seed() is not compiled")


@out_of_line
def _seed(words: int, seed: int) -> None:
    """The seed is a key of one or two words, which is mixed into the state that 19650218 gives."""
    low, high = seed & WORD, (seed >> 32) + 1 if seed > WORD else seed  # each with its place in the key added
    plain = word = 19650218
    for index in range(1, WORDS):
        plain = (1812433253 * (plain ^ plain >> 30) + index) & WORD
        word = ((plain ^ (word ^ word >> 30) * 1664525) + (low if index & 1 else high)) & WORD
        set_word_at(words, index, word)
    second = word = ((word_at(words, 1) ^ (word ^ word >> 30) * 1664525) + high) & WORD
    for index in range(2, WORDS):
        word = ((word_at(words, index) ^ (word ^ word >> 30) * 1566083941) - index) & WORD
        set_word_at(words, index, word)
    set_word_at(words, 1, ((second ^ (word ^ word >> 30) * 1566083941) - 1) & WORD)
    set_word_at(words, 0, 0x80000000)


@out_of_line
def _twist(words: int) -> None:
    for index in range(WORDS - SHIFT):
        _renew(words, index, index + 1, index + SHIFT)
    for index in range(WORDS - SHIFT, WORDS - 1):
        _renew(words, index, index + 1, index + SHIFT - WORDS)
    _renew(words, WORDS - 1, 0, SHIFT - 1)


def _renew(words: int, index: int, following: int, far: int) -> None:
    joined = word_at(words, index) & 0x80000000 | word_at(words, following) & 0x7FFFFFFF
    set_word_at(words, index, word_at(words, far) ^ joined >> 1 ^ (joined & 1) * 0x9908B0DF)
