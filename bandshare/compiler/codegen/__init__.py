"""Writes LLVM text: instructions, control flow, memory and arithmetic. It knows nothing of Python's syntax."""
