"""Train a small torch.nn.Transformer to spell digits backwards, export it, and run the bundle.

Usage: python examples/bring_your_own.py OUT
"""

import sys

import torch
from torch import nn

from toolkit import Translator
from toolkit.export import export_transformer

SPECIALS = ["<pad>", "<bos>", "<eos>", "<unk>"]
BOS, EOS = 1, 2
DIGITS = [*SPECIALS, *"0123456789"]
WORDS = [*SPECIALS, "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
WIDTH = 32


class Speller(nn.Module):
    def __init__(self):
        super().__init__()
        self.digits = nn.Embedding(len(DIGITS), WIDTH)
        self.words = nn.Embedding(len(WORDS), WIDTH)
        self.positions = nn.Embedding(16, WIDTH)
        self.transformer = nn.Transformer(WIDTH, 4, 1, 1, 64, dropout=0.0, batch_first=True)
        self.output = nn.Linear(WIDTH, len(WORDS))

    def place(self, embedded):
        return embedded + self.positions(torch.arange(embedded.shape[1]))

    def forward(self, source, target):
        look_ahead = nn.Transformer.generate_square_subsequent_mask(target.shape[1])
        hidden = self.transformer(
            self.place(self.digits(source)), self.place(self.words(target)), tgt_mask=look_ahead
        )
        return self.output(hidden)


def train(model, steps=500):
    optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    bos, eos = torch.full((32, 1), BOS), torch.full((32, 1), EOS)
    for step in range(steps):
        digits = torch.randint(len(SPECIALS), len(DIGITS), (32, 1 + step % 4))
        target = torch.cat([bos, digits.flip(1), eos], dim=1)
        logits = model(torch.cat([digits, eos], dim=1), target[:, :-1])
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits.transpose(1, 2), target[:, 1:]).backward()
        optimizer.step()
        schedule.step()


def main(out):
    torch.manual_seed(0)
    torch.set_num_threads(1)  # the model is too small to gain from more
    model = Speller()
    train(model)
    export_transformer(
        model,
        out,
        vocabulary=DIGITS,
        target_vocabulary=WORDS,
        characters="source",
        source_frame="eos",
    )
    with Translator(out) as translator:
        print(translator.translate("2718", raw=True))


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) == 2 else sys.exit(__doc__))
