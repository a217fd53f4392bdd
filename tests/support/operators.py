"""Run one fused operator on NumPy arrays."""

from contextlib import closing

import numpy as np
import onnxruntime as ort

from toolkit.export.graphs.builder import EDGEMT, Graph
from toolkit.runtime.engines.fused import library
from toolkit.runtime.engines.fused.crew import Crew
from toolkit.runtime.engines.fused.engine import load_kernels
from toolkit.runtime.engines.onnxruntime.sessions import reporting_failures, session_options

OUTPUTS = {
    "Store": [np.int8],
    "Follow": [np.bool_, np.int64, np.int64],
    "Recur": [np.float32] * 2,
    "Head": [np.int64, np.float32, np.float32],
}


def session_of(isa, operator, inputs, attributes):
    graph, feeds = Graph({}, 23), {f"input{n}": x for n, x in enumerate(inputs) if x is not None}
    for name, array in feeds.items():
        graph.input(name, array.dtype, None)
    names = [None if x is None else f"input{n}" for n, x in enumerate(inputs)]
    types = OUTPUTS.get(operator, [np.float32])
    outputs = graph.node(operator, *names, outputs=len(types), domain=EDGEMT, **attributes)
    for output, dtype in zip(outputs, types, strict=True):
        graph.output(output, output, dtype, None)
    options = session_options(1)
    options.enable_cpu_mem_arena = False  # so that a sanitizer sees where each output ends
    with reporting_failures():
        load_kernels(isa, options)
        return ort.InferenceSession(graph.model().SerializeToString(), options), feeds


def run_on(isa, threads, operator, inputs, attributes, cache=None):
    session, feeds = session_of(isa, operator, inputs, attributes)
    cache = inputs[1] if operator == "Attend" and cache is None else cache
    with closing(Crew(threads)) as crew:
        return crew.run(session, None, feeds, cache=cache)


def run(operator, *inputs, **attributes):
    """The plain path's result, once every other path and thread count has given the same bits."""
    expected = run_on("plain", 1, operator, inputs, attributes)
    for isa in library.instruction_sets(library.LIBRARY):
        for found, wanted in zip(
            run_on(isa, 3, operator, inputs, attributes), expected, strict=True
        ):
            np.testing.assert_array_equal(found, wanted, strict=True, err_msg=isa)
    return expected if len(expected) > 1 else expected[0]


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def softmax(scores):
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)
