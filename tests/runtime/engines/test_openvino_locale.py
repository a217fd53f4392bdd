"""OpenVINO changes the process's locale while it opens a graph."""

import locale

from tests.support.backends import compiled
from toolkit import Translator
from toolkit.runtime.engines import Backend


def test_opening_graphs_leaves_the_locale_as_it_was(int8_bundle):
    path = compiled(int8_bundle, Backend("openvino")).path
    before = locale.setlocale(locale.LC_CTYPE)
    for _ in range(3):
        with Translator(path, engine="openvino", threads=2) as translator:
            translator.translate("Good morning.", target="de", raw=True, beam=1)
        assert locale.setlocale(locale.LC_CTYPE) == before
