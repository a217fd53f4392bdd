"""The model under training: its first weights, a step, validation and a sample."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from toolkit.export.training.batches import Batch
from toolkit.export.training.muon import Muon
from toolkit.export.training.recipe import Recipe
from toolkit.export.training.vocabulary import EOS, PAD, START
from toolkit.export.transformer import Block, Stack, Transformer, sinusoids
from toolkit.runtime.bundle.manifest import Architecture
from toolkit.runtime.errors import CheckpointError

_IGNORED = -100
_NEVER = -50.0  # the logit bias of pieces that no training target holds
_NOISE = 1 << 22


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return device.type == "cpu" and native()


class _PooledDropout(nn.Dropout):
    """A CPU draws random numbers slowly, so a mask is a random stretch of one drawn ahead."""

    def __init__(self, rate: float, noise: Tensor) -> None:
        super().__init__(rate)
        self.noise = noise

    def forward(self, input: Tensor) -> Tensor:
        spare = len(self.noise) - input.numel()
        if not self.training or spare < input.numel():
            return super().forward(input)
        start = int(torch.randint(spare, ()))
        return input * self.noise[start : start + input.numel()].view(input.shape)


class Learner:
    """`targets` are the pieces that can be predicted; the softmax spends nothing on the others."""

    def __init__(self, shape: Architecture, recipe: Recipe, targets: Tensor, seed: int) -> None:
        self.device, self._recipe, self._seed = best_device(), recipe, seed
        self.bfloat16 = _has_bfloat16(self.device)
        torch.manual_seed(seed)
        self.model = Transformer(shape, recipe.dropout)
        _initialize(self.model, targets)
        if self.device.type == "cpu":
            _pool_dropout(self.model, recipe.dropout)
        self.model.to(self.device)
        self._targets = targets.to(self.device)
        self._classes = torch.full((shape.target_vocabulary,), _IGNORED, device=self.device)
        self._classes[self._targets] = torch.arange(len(targets), device=self.device)
        trained = {n: p for n, p in self.model.named_parameters() if p.requires_grad}
        table = self.model.head.weight
        matrices = {n: p for n, p in trained.items() if p.ndim > 1 and p is not table}
        dtype = torch.bfloat16 if self.bfloat16 else torch.float32
        self._muon = Muon(matrices, recipe.weight_decay, dtype)
        self._others = {n: p for n, p in trained.items() if n not in matrices}
        self._adam = torch.optim.AdamW(
            [table], betas=(0.9, 0.98), weight_decay=recipe.weight_decay, fused=True
        )
        vectors = [p for p in trained.values() if p.ndim == 1]
        self._adam.add_param_group({"params": vectors, "weight_decay": 0.0})

    def learn(self, batch: Batch, step: int, rate_factor: float) -> float:
        """One update, by teacher forcing. Returns the smoothed loss."""
        torch.manual_seed((self._seed * 1_000_003 + step + 1) % 2**32)  # so no state to save
        self.model.train()
        logits, wanted = self._predict(batch)
        loss = functional.cross_entropy(
            logits, wanted, label_smoothing=self._recipe.label_smoothing
        )
        if not loss.isfinite():
            raise CheckpointError(
                f"training diverged at step {step + 1:,}; the best checkpoint so far is kept. "
                "Try a smaller --size or another --seed."
            )
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        rate = self._recipe.learning_rate * rate_factor
        for group in self._adam.param_groups:
            group["lr"] = rate
        self._adam.step()
        self._muon.step(rate)
        self.model.zero_grad()
        return loss.item()

    @torch.no_grad()
    def validate(self, batches: Iterable[Batch]) -> tuple[float, float]:
        """The loss in nats a token, and the share of next tokens predicted."""
        self.model.eval()
        loss, right, tokens = 0.0, 0, 0
        for logits, wanted in map(self._predict, batches):
            loss += functional.cross_entropy(logits, wanted, reduction="sum").item()
            right += int((logits.argmax(1) == wanted).sum())
            tokens += len(wanted)
        return loss / tokens, right / tokens

    @torch.no_grad()
    def translate(self, tokens: list[int]) -> list[int]:
        """Greedy and uncached, for short samples."""
        self.model.eval()
        source, output = torch.tensor([tokens], device=self.device), [START]
        while output[-1] != EOS and len(output) < min(2 * len(tokens) + 8, 48):
            target = torch.tensor([output], device=self.device)
            output.append(int(self.model(source, source != PAD, target)[0, -1].argmax()))
        return output

    def state(self) -> dict[str, Tensor]:
        moments = {
            f"{kind}/{name}": value
            for name, parameter in self._others.items()
            for kind, value in self._adam.state[parameter].items()
        }
        return self.model.state_dict() | moments | self._muon.state

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.model.load_state_dict({name: state[name] for name in self.model.state_dict()})
        for name, momentum in self._muon.state.items():
            momentum.copy_(state[name])
        for name, parameter in self._others.items():
            self._adam.state[parameter] = {
                kind: state[f"{kind}/{name}"].to(self.device, copy=True)
                for kind in ("step", "exp_avg", "exp_avg_sq")
            }

    def _predict(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """[real tokens, targets] logits, and the right class of each row."""
        source, target = (side.to(self.device) for side in batch)
        wanted = self._classes[target[:, 1:]]
        real = wanted != _IGNORED
        # On a CPU, the fused attention's backward pass is slow for short sentences.
        kernel = sdpa_kernel(SDPBackend.MATH) if self.device.type == "cpu" else nullcontext()
        with kernel, torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            hidden = self.model.decode(source, source != PAD, target[:, :-1])
            table = functional.embedding(self._targets, self.model.head.weight)
            return functional.linear(hidden[real], table).float(), wanted[real]


@torch.no_grad()
def _initialize(model: Transformer, targets: Tensor) -> None:
    shape = model.shape
    for stack in (model.encoder, model.decoder):
        stack.positions.copy_(sinusoids(shape.max_positions, shape.width)).requires_grad_(False)
        blocks = [module for module in stack.modules() if isinstance(module, Block)]
        for block in blocks:
            for linear in block.children():
                if isinstance(linear, nn.Linear):
                    nn.init.xavier_uniform_(linear.weight)
                    nn.init.zeros_(linear.bias)
            # Branches start weak, so that a post-norm stack bears a high learning rate.
            block.output.weight /= len(blocks) ** 0.5
    nn.init.normal_(model.head.weight, std=0.5 / shape.embedding_scale)
    model.head.bias.fill_(_NEVER).index_fill_(0, targets, 0.0).requires_grad_(False)


def _pool_dropout(model: Transformer, rate: float) -> None:
    noise = (torch.rand(_NOISE) >= rate) / (1 - rate)
    for module in list(model.modules()):
        if isinstance(module, Block | Stack):
            module.dropout = _PooledDropout(rate, noise)
