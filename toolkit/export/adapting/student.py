"""A smaller model made of the teacher's own layers, and how it learns the teacher's choices."""

from functools import cached_property

import numpy as np
import psutil
import torch
from msgspec.structs import replace
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from toolkit.export.training.data.batches import Batch
from toolkit.export.training.learner import Learner
from toolkit.export.training.recipe import Settings
from toolkit.export.transformer import Transformer
from toolkit.runtime.errors import InputError

_LEAST_CHANCE = 0.01  # of a choice that is taught
_RIVALS = 1024  # tokens drawn to stand for the rest of the vocabulary
HARD = 0.0


def first_student(teacher: Transformer, settings: Settings) -> Transformer:
    shape = teacher.shape
    encoder = _spread("encoder", shape.encoder_layers, settings.encoder_layers)
    decoder = _spread("decoder", shape.decoder_layers, settings.decoder_layers)
    if len(encoder) + len(decoder) == shape.encoder_layers + shape.decoder_layers:
        raise InputError(
            f"the student would be as large as {settings.init}, which has {len(encoder)} encoder "
            f"and {len(decoder)} decoder layers. Ask for fewer of either."
        )
    return with_layers(teacher, encoder, decoder)


def _spread(side: str, layers: int, wanted: int | None) -> list[int]:
    """The first, the last, and others evenly between."""
    if wanted and wanted > layers:
        raise InputError(f"--{side}-layers is at most the teacher's {layers}, not {wanted}.")
    return np.linspace(layers - 1, 0, wanted or layers).round().astype(int).tolist()[::-1]


def with_layers(teacher: Transformer, encoder: list[int], decoder: list[int]) -> Transformer:
    weights = {}
    for name, tensor in teacher.state_dict().items():
        match name.split(".", 3):
            case [side, "layers", layer, rest]:
                chosen = encoder if side == "encoder" else decoder
                if int(layer) in chosen:
                    weights[f"{side}.layers.{chosen.index(int(layer))}.{rest}"] = tensor
            case _:
                weights[name] = tensor
    shape = replace(teacher.shape, encoder_layers=len(encoder), decoder_layers=len(decoder))
    return Transformer.of(shape, weights)


class Student(Learner):
    def _loss(self, batch: Batch) -> Tensor:
        """Cross-entropy with the teacher's probabilities, over a sample of the vocabulary."""
        hidden, _ = self._states(batch)
        choices, chances = (
            torch.from_numpy(np.concatenate(arrays)).to(self.device)
            for arrays in list(zip(*batch.examples, strict=True))[2:]
        )  # [real tokens, n]
        faint = chances < _LEAST_CHANCE * chances[:, :1]
        choices = torch.where(faint, choices[:, :1], choices).long()
        chances = chances.float().masked_fill(faint, 0)
        chances /= chances.sum(1, keepdim=True)
        chances *= 1 - HARD
        chances[:, 0] += HARD
        taught, classes = choices.unique(return_inverse=True)
        others = torch.randperm(self.model.shape.target_vocabulary, device=self.device)
        others = others[~torch.isin(others, taught)]
        logits = self._logits(hidden, torch.cat([taught, others[:_RIVALS]]))
        logits[:, len(taught) :] += np.log(max(len(others) / _RIVALS, 1))
        return -(logits.log_softmax(1).gather(1, classes) * chances).sum(1).mean()

    def _memory(self, batch: Batch) -> Tensor:
        """A frozen encoder reads each sentence once, as far as its states fit in memory."""
        if next(self.model.encoder.parameters()).requires_grad:
            return super()._memory(batch)
        keys = [example.source.tobytes() for example in batch.examples]
        found = [self._remembered.get(key) for key in keys]
        if new := [row for row, states in enumerate(found) if states is None]:
            lengths = [len(batch.examples[row].source) for row in new]
            memory = super()._memory(Batch(batch.source[new, : max(lengths)], batch.target[new]))
            memory = memory.to("cpu", torch.bfloat16 if self.bfloat16 else torch.float32)
            has_room = psutil.virtual_memory().available > psutil.virtual_memory().total / 4
            for row, length, states in zip(new, lengths, memory, strict=True):
                found[row] = states[:length]
                if has_room:
                    self._remembered[keys[row]] = states[:length]
        return pad_sequence(found, batch_first=True).to(self.device)

    @cached_property
    def _remembered(self) -> dict[bytes, Tensor]:
        return {}
