"""Where training runs: the device, and the other processes that torchrun started."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import Tensor, distributed

_LONGEST_WAIT = timedelta(days=7)  # the others wait while the leader's teacher translates


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("mps" if torch.backends.mps.is_available() and count() == 1 else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return device.type == "cpu" and native()


def count() -> int:
    return int(os.environ["WORLD_SIZE"]) if _under_torchrun() else 1


def rank() -> int:
    return int(os.environ["RANK"]) if _under_torchrun() else 0


def is_leader() -> bool:
    """The one process that writes files and reports."""
    return rank() == 0


@contextmanager
def joined() -> Iterator[None]:
    if count() == 1:
        yield
        return
    device = best_device()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group(
        distributed.get_default_backend_for_device(device), timeout=_LONGEST_WAIT
    )
    if not is_leader():
        logging.disable(logging.WARNING)
    try:
        yield
        # One that exits straight after an exchange can abort, and torchrun then stops the leader.
        distributed.barrier()
    finally:
        distributed.destroy_process_group()


@contextmanager
def leader_first() -> Iterator[None]:
    """The others run the block after the leader, and so find what it wrote."""
    if not is_leader():
        distributed.barrier()
    yield
    if is_leader() and count() > 1:
        distributed.barrier()


def average(tensors: Sequence[Tensor]) -> None:
    """In place, over all processes."""
    if count() > 1:
        for work in [distributed.all_reduce(tensor, async_op=True) for tensor in tensors]:
            work.wait()
        for tensor in tensors:
            tensor /= count()


def largest(*values: float) -> list[float]:
    """Each one's maximum over all processes, whose clocks and signals differ."""
    if count() == 1:
        return list(values)
    shared = torch.tensor(values, dtype=torch.float64, device=best_device())
    distributed.all_reduce(shared, distributed.ReduceOp.MAX)
    return shared.tolist()


def _under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ
