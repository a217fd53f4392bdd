"""The published models that `edgemt install` finds by their languages."""

from typing import Literal

Collection = Literal["firefox", "opus-mt"]
