"""The output folder of transformers' Trainer, which holds a checkpoint for each step it saved."""

import logging
import re
from pathlib import Path, PureWindowsPath

from toolkit.export.checkpoint import WEIGHT_FILES, Folder
from toolkit.export.checkpoint.adapter import ADAPTER_CONFIG

_STEP = re.compile(r"checkpoint-(\d+)")

_log = logging.getLogger(__name__)


def model_folders(folder: Path) -> list[Path]:
    """The folder that holds the model, and then its run's, where the tokenizer may be."""
    if _STEP.fullmatch(folder.resolve().name):
        return [folder, folder.resolve().parent]
    steps = {
        int(step[1]): path
        for path in folder.glob("checkpoint-*")
        if (step := _STEP.fullmatch(path.name)) and _holds_a_model(path)
    }
    if not steps or _holds_a_model(folder):
        return [folder]
    last = steps[max(steps)]
    state = Folder(last).json("trainer_state.json", optional=True)
    # The run may have been moved since, also from another system.
    best = folder / PureWindowsPath(str(state.get("best_model_checkpoint"))).name
    chosen, kind = (best, "best") if best in steps.values() else (last, "last")
    _log.info("Taking %s, the run's %s checkpoint.", chosen, kind)
    return [chosen, folder]


def _holds_a_model(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (*WEIGHT_FILES, ADAPTER_CONFIG))
