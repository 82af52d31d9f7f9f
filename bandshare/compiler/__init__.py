"""Plays a rule's own class as machine code, with the interpreter's results.

The translator turns Python into LLVM's language, and knows nothing of rules. It writes every call out in place, and
follows which kinds of value reach each variable and field. Whatever it does not know, and whatever would raise an
exception, becomes an obstacle: code that meets one gives up, and the interpreter plays that run instead.
"""
