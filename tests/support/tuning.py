"""Checkpoints as fine-tuning with today's transformers leaves them."""

import torch
import transformers
from transformers import AddedToken

ADDED = [
    "Zorblax",
    "Zorblaxian",
    "½€",
    AddedToken("blax", single_word=True, normalized=True),
    AddedToken("\n", normalized=False),
    AddedToken("§§", lstrip=True, normalized=True),
    AddedToken("<formal>", special=True, normalized=False),
]
WITH_ADDED = [
    "The Zorblax is here.",
    "Zorblaxian Zorblax,Zorblax  Zorblax",
    "aZorblaxb and Ｚorblax",
    "It is ½€ or §§ 3",
    "a blax or blax",
    "one\ntwo \n three",
    "<formal> Good morning <formal>.",
]


def extended(checkpoint, tokens=ADDED):
    """The model and tokenizer, with room for new tokens."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(checkpoint)
    if tokenizer.add_tokens(tokens):
        with torch.random.fork_rng():
            torch.manual_seed(0)
            model.resize_token_embeddings(max(tokenizer.get_vocab().values()) + 1)
    return model, tokenizer


def saved_again(checkpoint, folder, tokens=ADDED):
    for part in extended(checkpoint, tokens):
        part.save_pretrained(folder)
    return folder
