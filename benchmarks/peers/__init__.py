"""The other engines, which edgemt is measured against. A model names its peer."""

from benchmarks.peers.bergamot import Bergamot
from benchmarks.peers.ctranslate2 import CTranslate2

__all__ = ["PEERS", "Bergamot", "CTranslate2"]

PEERS = {peer.name: peer for peer in (CTranslate2, Bergamot)}
