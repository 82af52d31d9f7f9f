"""The heap: two halves, one of them in use. Objects that can still be reached are now and then copied to the other.

The registers are int64s that lie before it. The root object is among them.
"""

from bandshare.compiler.runtime.primitives import int_at, out_of_line, register, registers, set_int_at, set_register

MOST_BATCHES = 512
MOST_FIELDS = 48

# The registers, by index
TOP = 0  # the end of all objects
KEPT = 1  # the end of those that outlast this user's turn
LIMIT = 2  # the end of the half in use
THRESHOLD = 3  # the bytes in use from which garbage is collected
START = 4  # of the half in use
OTHER_START = 5
UNSEEDED = 6  # the first random generator that waits for its state. Generators never move
NEXT_TWISTER = 7
TWISTERS_END = 8
LAST_BASE = 9  # this and the next two are floats, which `numbers.math_pow` keeps
LAST_EXPONENT = 10
LAST_POWER = 11
BATCH_ENDS = 12  # and on: the collector's queue
ROOT = BATCH_ENDS + MOST_BATCHES

ROOT_CELLS = 256
HEADER = 8  # the bytes of an object's count
CELL = 16  # the bytes of a tag and its bits
TWISTER_BYTES = 4 * 626
SEEDED_AT_ONCE = 6
LEAST_GARBAGE = 1 << 18


def drop_temporaries() -> None:
    """Call it only where no variable holds a new object. It drops those that no older one holds."""
    set_register(TOP, register(KEPT))


def tidy() -> None:
    """Collects garbage, if there is enough. Call it only where no variable holds any object."""
    if register(KEPT) - register(START) > register(THRESHOLD):
        _move_to_other_half()


@out_of_line
def _move_to_other_half() -> None:
    """Objects move in batches, and what a batch holds in one field becomes a new batch.

    So all users' objects of one kind lie in a row, and the processor fetches the next user's before it is asked.
    """
    start = scanned = register(OTHER_START)
    top = _move_held_by(registers() + 8 * ROOT, 0, ROOT_CELLS, start)
    queued = taken = 0
    while scanned < top:
        end = int_at(registers(), BATCH_ENDS + taken) if taken < queued else top
        taken = min(taken + 1, queued)
        fields = _fields_in(scanned, end)
        for field in range(fields + 1):
            if queued < MOST_BATCHES:
                last_end = int_at(registers(), BATCH_ENDS + queued - 1) if taken < queued else end
                if top > last_end:
                    set_int_at(registers(), BATCH_ENDS + queued, top)
                    queued += 1
            holder = scanned
            while holder < end:
                stop = field + 1 if field < fields else int_at(holder, 0)  # the last step takes all other cells
                top = _move_held_by(holder, field, stop, top)
                holder += HEADER + CELL * int_at(holder, 0)
        scanned = end
    set_register(LIMIT, register(LIMIT) - register(START) + start)
    set_register(OTHER_START, register(START))
    set_register(START, start)
    set_register(KEPT, top)
    set_register(TOP, top)
    set_register(THRESHOLD, 3 * (top - start) + LEAST_GARBAGE)


def _fields_in(first: int, end: int) -> int:
    """Of the objects of a batch, judged by the first. The items of a lone object or of a long list stay together."""
    count = int_at(first, 0)
    return count if count <= MOST_FIELDS and first + HEADER + CELL * count < end else 0


def _move_held_by(holder: int, first: int, end: int, top: int) -> int:
    """In these of its cells. An object that has moved leaves its new address, negated, in place of its count.

    Returns the new top.
    """
    for word in range(2 * first + 1, 2 * min(end, int_at(holder, 0)), 2):
        if int_at(holder, word) & 1:  # an odd tag: the next word is an address
            old = int_at(holder, word + 1)
            if (count := int_at(old, 0)) >= 0:
                for index in range(2 * count + 1):
                    set_int_at(top, index, int_at(old, index))
                set_int_at(old, 0, -top)
                top += HEADER + CELL * count
            set_int_at(holder, word + 1, -int_at(old, 0))
    return top
