"""Plays a rule's own class as machine code, with the interpreter's results. docs/compiler.md is the guide.

The translator turns Python into LLVM's language, and knows nothing of rules. It inlines every call, and infers which
kinds of value reach each variable and field. Whatever it does not know, and whatever would raise an exception, becomes
an obstacle: code that meets one gives up, and the interpreter plays that run instead.

Each of the translator's folders imports only those after it: calls, syntax, semantics, codegen, analysis, source.
"""
