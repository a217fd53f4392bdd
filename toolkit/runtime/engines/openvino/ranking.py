"""Choose tokens with the fused kernels' Head operator, from the decoder's hidden states."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from toolkit.runtime.arrays import Array, Floats, Ids
from toolkit.runtime.bundle import Bundle
from toolkit.runtime.bundle.manifest import Target
from toolkit.runtime.decoding.state import NO_TOKEN, pad
from toolkit.runtime.engines.candidates import RANKING
from toolkit.runtime.engines.fused import library
from toolkit.runtime.engines.fused.engine import load_kernels
from toolkit.runtime.engines.onnxruntime.sessions import Sessions, reporting_failures


class Ranker:
    """It serves no decoder where the kernels are absent, or the target has no graphs for them."""

    def __init__(self, bundle: Bundle, target: Target) -> None:
        graphs = {
            part.removeprefix(RANKING): name
            for part, name in target.graphs.items()
            if part.startswith(RANKING) and library.is_wanted()
        }
        self.decoders = graphs.keys()
        if graphs:
            prepare = partial(load_kernels, library.instruction_set())
            own = Target(graphs=graphs, weights=target.weights)
            self._sessions = Sessions(bundle, own, prepare, in_place=True)

    def rank(
        self, decoder: str, hidden: Floats, sources: Array, count: int, banned: Ids, asked: Ids
    ) -> list[Array]:
        """The best tokens, their scores and the asked scores, each [positions, n]."""
        session = self._sessions.get(1, decoder)
        feeds = {"hidden": hidden.reshape(len(banned), -1), "count": np.array([count])}
        feeds |= {"banned": banned, "asked": asked}
        if any(port.name == "sources" for port in session.get_inputs()):  # it has a lexicon
            feeds["sources"] = sources
        with reporting_failures():
            best, *scores = session.run(None, feeds)
        return [best.astype(np.int64), *scores]  # OpenVINO refuses C's `long long` for a `long`


def padded_sources(sources: Sequence[Sequence[int]]) -> Array:
    """[sentences, longest] tokens, as the lexicon takes them."""
    tokens, lengths = pad(sources)
    tokens[np.arange(tokens.shape[1]) >= lengths[:, None]] = NO_TOKEN
    return tokens.astype(np.int32)
