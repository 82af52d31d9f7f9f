"""The versions that this process runs on, which each role reports for itself."""

import sys

RELEASE = "0.2.0"
"""As in pyproject.toml. Asking importlib.metadata would slow the start of every agent."""


def loaded_versions() -> dict[str, str]:
    """NumPy is named only if it is already loaded."""
    versions = {"bandshare": RELEASE, "python": sys.version.split()[0]}
    if numpy := sys.modules.get("numpy"):
        versions["numpy"] = numpy.__version__
    return versions
