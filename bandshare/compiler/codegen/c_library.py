"""The functions of the C library that Python's `math` calls. A program calls the very same."""

C_FUNCTIONS = {
    **dict.fromkeys(("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "erf", "erfc"), 1),
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"), 1),
    **dict.fromkeys(("pow", "fmod"), 2),
}
"""With their numbers of arguments."""


def symbol_of(function: str) -> str:
    """Under its own name, LLVM would put other arithmetic in its place, such as x · x for pow(x, 2)."""
    return f"host_{function}"
