"""What is known while translating: the kinds that a value may have, and the facts that each pass leaves to the next."""
