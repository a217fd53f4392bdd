"""Read a Hugging Face checkpoint folder: its settings, weights and model card."""

import json
import pickle
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from toolkit.runtime.errors import CheckpointError

WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_UNREADABLE = (OSError, ValueError, RuntimeError, EOFError, SafetensorError, pickle.PickleError)


class Checkpoint:
    def __init__(self, folder: Path, name: str | None = None, revision: str | None = None) -> None:
        self.folder = folder
        self.name = name or folder.resolve().name
        self.revision = revision
        self.config = self.json("config.json")

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def read(self, name: str) -> bytes:
        with self.reading(name) as path:
            return path.read_bytes()

    def json(self, name: str, optional: bool = False) -> dict[str, Any]:
        if optional and not self.has(name):
            return {}
        with self.reading(name) as path:
            content = json.loads(path.read_bytes())
            if not isinstance(content, dict):
                raise ValueError("it does not hold a JSON object")
            return content

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        if not self.has(name):
            raise CheckpointError(f"the checkpoint {self.name} has no {name}")
        try:
            yield self.folder / name
        except _UNREADABLE as error:
            cause = str(error).partition("\n")[0]
            raise CheckpointError(f"cannot read {name} of {self.name}: {cause}") from error

    @cached_property
    def licence(self) -> str | None:
        """As the front matter of the model card gives it."""
        card = self.read("README.md").decode(errors="replace") if self.has("README.md") else ""
        found = re.search(r"""^license:\s*(?:- *)?["']?([\w.+-]+)""", card, re.MULTILINE)
        return found[1] if found else None

    def tensors(self) -> dict[str, Tensor]:
        """Mapped from their files where the format allows."""
        name = next(filter(self.has, WEIGHT_FILES), None)
        if name is None:
            raise CheckpointError(
                f"the checkpoint {self.name} has no weights: expected {' or '.join(WEIGHT_FILES)}"
            )
        shards = {name}
        if name.endswith(".json"):
            shards = {Path(shard).name for shard in self.json(name)["weight_map"].values()}
        return {key: value for shard in sorted(shards) for key, value in self._load(shard).items()}

    def _load(self, name: str) -> dict[str, Tensor]:
        with self.reading(name) as path:
            if path.suffix == ".safetensors":
                return load_file(path)
            return torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
