"""Independent random streams from one seed."""

import hashlib


def derive_seed(seed: int, purpose: str, index: int = 0) -> int:
    """A 53-bit seed for one purpose. That size survives every JSON parser."""
    digest = hashlib.sha256(f"{seed}/{purpose}/{index}".encode()).digest()
    return int.from_bytes(digest[:8]) >> 11
