"""The heap: two halves, one of them in use. Objects that can still be reached are now and then copied to the other.

The registers are int64s that lie before it. The root object is among them.
"""

from bandshare.compiler.runtime.primitives import int_at, out_of_line, register, registers, set_int_at, set_register

TOP, KEPT, LIMIT, CROWDED, START, OTHER_START, UNSEEDED, NEXT_TWISTER, TWISTERS_END = range(9)
"""The end of all objects, of those that must stay, and of the half in use; the size from which it is tidied; where the
halves begin; and the room for random generators, which never move."""
LAST_BASE, LAST_EXPONENT, LAST_POWER = range(9, 12)
"""Floats. Users in turn often ask for the same power, such as a step size of this round."""
BATCH_ENDS, MOST_BATCHES, MOST_FIELDS = 12, 512, 48
ROOT = BATCH_ENDS + MOST_BATCHES
ROOT_CELLS = 256
HEADER, CELL, TWISTER_BYTES = 8, 16, 4 * 626
SEEDED_AT_ONCE = 6
LEAST_GARBAGE = 1 << 18


def drop_temporaries() -> None:
    """Call it only where no variable holds a new object. It drops those that no older one holds."""
    set_register(TOP, register(KEPT))


def tidy() -> None:
    """Call it only where no variable holds any object."""
    if register(KEPT) - register(START) > register(CROWDED):
        _move_to_other_half()


@out_of_line
def _move_to_other_half() -> None:
    """Objects move in batches, and what a batch holds in one field becomes a new batch.

    So all users' objects of one kind lie in a row, and the processor fetches the next user's before it is asked.
    """
    start = scanned = register(OTHER_START)
    top = _move_held_by(registers() + 8 * ROOT, 0, ROOT_CELLS, start)
    noted = taken = 0
    while scanned < top:
        end = int_at(registers(), BATCH_ENDS + taken) if taken < noted else top
        taken = min(taken + 1, noted)
        fields = _fields_in(scanned, end)
        for field in range(fields + 1):
            if noted < MOST_BATCHES and top > (int_at(registers(), BATCH_ENDS + noted - 1) if taken < noted else end):
                set_int_at(registers(), BATCH_ENDS + noted, top)
                noted += 1
            holder = scanned
            while holder < end:
                top = _move_held_by(holder, field, field + 1 if field < fields else int_at(holder, 0), top)
                holder += HEADER + CELL * int_at(holder, 0)
        scanned = end
    set_register(LIMIT, register(LIMIT) - register(START) + start)
    set_register(OTHER_START, register(START))
    set_register(START, start)
    set_register(KEPT, top)
    set_register(TOP, top)
    set_register(CROWDED, 3 * (top - start) + LEAST_GARBAGE)


def _fields_in(first: int, end: int) -> int:
    """Of the objects of a batch, judged by the first. The items of a lone object or of a long list stay together."""
    count: int = int_at(first, 0)
    return count if count <= MOST_FIELDS and first + HEADER + CELL * count < end else 0


def _move_held_by(holder: int, first: int, end: int, top: int) -> int:
    """In these of its cells. An object that has moved leaves its new address, negated, in place of its count.

    Returns the new top.
    """
    for word in range(2 * first + 1, 2 * min(end, int_at(holder, 0)), 2):
        if int_at(holder, word) & 1:
            old = int_at(holder, word + 1)
            if (count := int_at(old, 0)) >= 0:
                for index in range(2 * count + 1):
                    set_int_at(top, index, int_at(old, index))
                set_int_at(old, 0, -top)
                top += HEADER + CELL * count
            set_int_at(holder, word + 1, -int_at(old, 0))
    return top
