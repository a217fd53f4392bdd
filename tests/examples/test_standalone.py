"""The examples for Node, browsers and C give what the runtime does."""

import os
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import onnxruntime
import pytest
import tokenizers
from playwright.sync_api import expect

from tests.support.browser import browser, page  # noqa: F401
from tests.support.node import node
from toolkit import Translator
from toolkit.export.standalone import pack_standalone
from toolkit.runtime.bundle import Bundle

LINES = ["The house is wonderful.", "Good morning."]
HEADER = os.environ.get("ONNXRUNTIME_HEADER")


@pytest.fixture(scope="module", params=["t5-small", "marian"])
def model(request, built, float_bundle_of):
    """A standalone folder, and the runtime's translations of the lines."""
    name = request.param
    bundle = (
        request.getfixturevalue("t5_small_int8") if name == "t5-small" else float_bundle_of(name)
    )
    with Translator(bundle) as translator:
        expected = translator.translate(LINES, target="de", beam=1, raw=True)
    pack = partial(pack_standalone, Bundle(bundle), target="de", beam=1)
    return built(f"standalone-examples/{name}", pack), expected


def test_node(model, npm_example):
    folder, expected = model
    assert node(npm_example("node"), "translate.js", folder, *LINES).splitlines() == expected


@pytest.fixture
def site(model, npm_example, tmp_path):
    """The page's address, and the paths that were asked for."""
    for file in npm_example("web").iterdir():
        (tmp_path / file.name).symlink_to(file)
    (tmp_path / "model").symlink_to(model[0])
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", asked
        server.shutdown()


def test_the_page_shows_progress_and_then_needs_no_network(model, site, page):  # noqa: F811
    address, asked = site
    requests = []
    page.context.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    expect(page.get_by_role("button")).to_be_enabled(timeout=120_000)
    assert page.locator("progress").get_attribute("value") == "1"
    assert "/model/model.onnx" in asked
    assert all(url.startswith(address) for url in requests)
    before = len(asked), len(requests)
    page.get_by_role("textbox").fill("\n\n".join(LINES))
    page.get_by_role("button").click()
    expect(page.locator("output")).not_to_be_empty(timeout=120_000)
    assert page.locator("output").text_content() == "\n\n".join(model[1])
    assert (len(asked), len(requests)) == before


@pytest.mark.skipif(not (HEADER and shutil.which("cc")), reason="needs cc and ONNXRUNTIME_HEADER")
def test_c(model, examples, tmp_path):
    folder, expected = model
    [library] = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")  # the wheel's
    (tmp_path / "libonnxruntime.so.1").symlink_to(library)
    flags = ["-Wall", "-Werror", f"-I{Path(HEADER).parent}", library]
    program = tmp_path / "translate"
    build = ["cc", examples / "c/translate.c", *flags, f"-Wl,-rpath,{tmp_path}", "-o", program]
    subprocess.run(build, check=True)
    source, *other = (
        tokenizers.Tokenizer.from_file(str(file))
        for file in sorted(folder.glob("*tokenizer.json"), reverse=True)
    )
    ids = map(str, source.encode(LINES[0]).ids)
    output = subprocess.check_output(
        [program, folder / "model.onnx", *ids], env={"ORT_DISABLE_TELEMETRY": "1"}
    )
    assert [source, *other][-1].decode([*map(int, output.split())]) == expected[0]
