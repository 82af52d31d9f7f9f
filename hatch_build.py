"""Gives the build its dependencies, which pyproject.toml lists."""

from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        dependencies = list(self.config["dependencies"])
        # llvmlite has no wheel for musl, and its source needs a matching LLVM.
        on_musl = any(tag.startswith("musllinux") for tag in platform_tags())
        if not on_musl:
            dependencies.append(self.config["compiler"])
        metadata["dependencies"] = dependencies
