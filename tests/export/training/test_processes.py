"""Two CPU processes under torchrun stand in for two GPUs."""

import json
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from tests.support.adapting import english_sentences, write_pairs
from tests.support.command import invocation

# Each process notes the batches that it learns from, and its latest weights.
SCRIPT = """
import json, os
from safetensors.torch import save_file
from toolkit.cli import main
from toolkit.export.training.learner import Learner

learn, seen, rank = Learner.learn, [], os.environ["RANK"]

def noting(self, batch, step, rate):
    seen.append(batch.source.tolist())
    loss = learn(self, batch, step, rate)
    save_file(self.model.state_dict(), f"weights{rank}")
    with open(f"seen{rank}", "w") as file:
        json.dump(seen, file)
    return loss

Learner.learn = noting
main()
"""


@pytest.mark.parametrize(
    "command",
    [
        "distill {checkpoint} text.txt run --decoder-layers 1 --steps 3",
        pytest.param("train pairs.tsv run --steps 3", marks=pytest.mark.slow),
        pytest.param(
            "train pairs.tsv run --init {checkpoint} --minutes 0.5", marks=pytest.mark.slow
        ),
    ],
)
def test_two_processes_learn_one_model_from_different_batches(command, t5_checkpoint, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "text.txt").write_text("\n".join(english_sentences()))
    write_pairs(tmp_path / "pairs.tsv")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    words = [word.format(checkpoint=t5_checkpoint) for word in command.split()]
    launch = {"args": [*torchrun, "script.py", *words, "--from", "en", "--to", "de"]}
    options = invocation(env={"CUDA_VISIBLE_DEVICES": ""}) | launch
    result = subprocess.run(**options, cwd=tmp_path, capture_output=True, timeout=300)

    assert result.returncode == 0, result.stderr
    assert result.stderr.count("in 2 processes") == result.stdout.count("Wrote run") == 1
    first, second = (json.loads((tmp_path / f"seen{rank}").read_text()) for rank in range(2))
    assert len(first) == len(second) >= 3
    assert all(batch not in second[:2] for batch in first[:2])
    ours, theirs = (load_file(tmp_path / f"weights{rank}") for rank in range(2))
    assert all(torch.equal(ours[name], theirs[name]) for name in ours)
