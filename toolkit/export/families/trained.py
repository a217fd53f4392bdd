"""The folders that `edgemt train` writes."""

import torch
from sentencepiece import SentencePieceProcessor

from toolkit.export.checkpoint import Checkpoint
from toolkit.export.source import Source, WeightMap
from toolkit.export.training.folder import MODEL_TYPE, VOCABULARY, read_config
from toolkit.export.training.vocabulary import EOS, PAD, START, UNKNOWN
from toolkit.export.transformer import Transformer
from toolkit.runtime.bundle.manifest import Tag, Task, TokenizerSpec, Vocabulary

MODEL_TYPES = (MODEL_TYPE,)


def read(checkpoint: Checkpoint) -> Source:
    config = read_config(checkpoint)
    with checkpoint.reading(VOCABULARY) as path:
        pieces = SentencePieceProcessor(model_proto=path.read_bytes())
        if len(pieces) != config.architecture.target_vocabulary:
            raise ValueError("it is not the vocabulary of this model")
    weights = WeightMap(checkpoint)
    with torch.device("meta"):
        for name in Transformer(config.architecture).state_dict():
            weights.take(name, name)
    vocabulary = Vocabulary(file=VOCABULARY)
    tokenizer = TokenizerSpec(
        source=vocabulary,
        target=vocabulary,
        start=START,
        eos=EOS,
        unknown=UNKNOWN,
        source_suffix=(EOS,),
        special=(PAD, UNKNOWN, START, EOS),
    )
    task = Task(
        sources={config.settings.source: Tag()},
        targets={config.settings.target: Tag()},
        generation=config.generation,
    )
    files = {VOCABULARY: checkpoint.read(VOCABULARY)}
    return Source(weights.build(config.architecture), tokenizer, files, (task,))
