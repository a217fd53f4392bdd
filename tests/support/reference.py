"""What transformers makes of a checkpoint: the reference that bundles are held to."""

from functools import cache

import numpy as np
import torch
import transformers

from toolkit.export.families import read_source
from toolkit.export.hub import find_checkpoint
from toolkit.export.transformer import Transformer


class Reference:
    def __init__(self, folder, family):
        self.family = family
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
        self.vocabulary = self.model.config.vocab_size

    def source_ids(self, text, direction=None):
        return self.family.source_ids(self.tokenizer, text, *(direction or self.family.direction))

    def settings(self, direction=None):
        languages = direction or self.family.direction
        return self.family.generate_kwargs(self.model.config, self.tokenizer, *languages)

    @torch.inference_mode()
    def logits(self, source, target):
        """[target, vocabulary], with no cache and no padding."""
        source, target = torch.tensor([source]), torch.tensor(np.array([target]))
        return self.model(source, decoder_input_ids=target, use_cache=False).logits[0].numpy()

    def scores(self, source, target):
        return torch.tensor(self.logits(source, target)).log_softmax(1).numpy()

    def generate(self, sources, **settings):
        """Each source's tokens between the start token and EOS, and beam search's scores."""
        batch = self.tokenizer.pad({"input_ids": sources}, return_tensors="pt")
        output = self.model.generate(
            **batch, **settings, return_dict_in_generate=True, output_scores=True
        )
        eos = self.model.config.eos_token_id
        rows = [[*row[1:], eos] for row in output.sequences.tolist()]
        return [tuple(row[: row.index(eos)]) for row in rows], output.get("sequences_scores")

    def text(self, tokens):
        """Less what edgemt hides and transformers prints: spare ids and MADLAD's language tags."""
        names = self.tokenizer.convert_ids_to_tokens(list(tokens))
        hidden = {self.tokenizer.unk_token, "<2de>", "<2fr>", "<2zh_Hant>"}
        tokens = [token for token, name in zip(tokens, names, strict=True) if name not in hidden]
        return self.tokenizer.decode(
            tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )


reference_for = cache(Reference)


def relative_error(actual, expected):
    """The largest difference, as a share of the largest expected value."""
    assert np.shape(actual) == np.shape(expected)
    return np.abs(actual - expected).max() / np.abs(expected).max()


def torch_model(folder):
    """The checkpoint as our own torch Transformer."""
    network = read_source(find_checkpoint(folder)).model
    return Transformer.of(network.shape, network.weights)
