"""The path by which family files outside the package import the manifest's types."""

from toolkit.runtime.bundle.manifest import *  # noqa: F403
