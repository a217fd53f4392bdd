"""tokenizer.json gives the runtime's ids and text, in the library's Python and JavaScript forms."""

import json
import shutil

import pytest
import tokenizers
from msgspec.structs import asdict

from tests.support.checkpoints import FAMILIES, save_fairseq
from tests.support.damage import editing
from tests.support.node import node
from tests.support.sentences import ENGLISH, GERMAN, MIXED
from toolkit.export.export import export
from toolkit.export.standalone.tokenizers import tokenizer_files
from toolkit.runtime.bundle import Bundle, checksum
from toolkit.runtime.bundle.manifest import Tag
from toolkit.runtime.tokenizer import Tokenizer

SCRIPT = """
import { readFileSync } from "node:fs";
import { Tokenizer } from "@huggingface/tokenizers";
const [files, lines, outputs] = JSON.parse(readFileSync(0, "utf8"));
const [source, target] = files.map((file) => new Tokenizer(JSON.parse(file), {}));
const decode = (ids) => target.decode(ids, { clean_up_tokenization_spaces: false });
console.log(JSON.stringify([lines.map((line) => source.encode(line).ids), outputs.map(decode)]));
"""


def in_python(files, lines, outputs):
    source, target = map(tokenizers.Tokenizer.from_str, files)
    return [[each.ids for each in source.encode_batch(lines)], target.decode_batch(outputs)]


@pytest.fixture(params=["python", "node"])
def library(request):
    if request.param == "python":
        return in_python
    folder = request.getfixturevalue("npm_example")("node")
    return lambda *given: json.loads(
        node(folder, "--input-type=module", "-e", SCRIPT, stdin=json.dumps(given))
    )


def differences(library, path, lines, translations):
    bundle = Bundle(path)
    ours, eos, files = Tokenizer(bundle), bundle.manifest.tokenizer.eos, tokenizer_files(bundle)
    sides = files["tokenizer.json"], files.get("target-tokenizer.json", files["tokenizer.json"])
    outputs = [[*ours.target_pieces(line), eos, eos] for line in translations]
    ids, texts = library([side.decode() for side in sides], lines, outputs)
    wrong = [line for line, its in zip(lines, ids, strict=True) if its != ours.encode(line, Tag())]
    return wrong + [
        text for text, its in zip(texts, outputs, strict=True) if text != ours.decode(its)
    ]


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family(library, float_bundle_of, family):
    lines = [*ENGLISH, *MIXED, "  two  spaces ", "Type </s> or <pad> here."]
    path = float_bundle_of(family)
    # The one known difference: a run of characters that only the target's vocabulary has.
    unknown = Tokenizer(Bundle(path)).unknown_spans
    runs = [line for line in lines if any(end - start > 1 for start, end in unknown(line))]
    assert differences(library, path, lines, [*GERMAN, *MIXED]) == (
        runs if family == "marian" else []
    )


@pytest.mark.parametrize("split", [False, True])
def test_firefoxs_vocabularies(library, firefox_of, split):
    """The split ones spell in bytes what they lack."""
    lines = [
        *ENGLISH,
        *MIXED,
        "  two  spaces ",
        "Type </s>, <0x41> or <unk>.",
        "a😀😀b ¡í\xadĀ\x7f",
    ]
    assert differences(library, firefox_of(split).float, lines, [*GERMAN, *lines]) == []


def test_a_tokenizer_that_reads_bytes_decodes_them_too(library, firefox_of):
    model = firefox_of(split=True)
    file = tokenizer_files(Bundle(model.float))["tokenizer.json"]
    pieces = model.reference.source_pieces
    outputs = [[*pieces.encode(line), pieces.piece_to_id("<0x65>"), 0] for line in MIXED]
    assert library([file.decode()] * 2, [], outputs)[1] == pieces.decode(outputs)


@pytest.mark.parametrize("in_bytes", [False, True])
def test_added_tokens(library, float_bundle, firefox_of, tmp_path, in_bytes):
    bundle = firefox_of(split=True).float if in_bytes else float_bundle
    path = shutil.copytree(bundle, tmp_path / "added")
    with editing(path / "manifest.json") as manifest:
        last = manifest["architecture"]["source_vocabulary"] - 1
        for side in "source", "target":
            manifest["tokenizer"][side]["added"] = [{"text": "blax", "id": last}]
    lines = ["The blax is small.", "blax", "ablax blaxes"]
    assert all(last in Tokenizer(Bundle(path)).pieces(line) for line in lines)
    assert differences(library, path, lines, lines) == []


@pytest.mark.parametrize("characters", [False, True])
def test_a_list_of_words_or_characters(float_bundle, tmp_path, characters):
    path = shutil.copytree(float_bundle, tmp_path / "listed")
    tokens = ["<pad>", "</s>", "<unk>", *("ab c" if characters else ["ab", "c"])]
    listed = {"tokens": tokens, "characters": characters, "unknown": 2}
    (path / "list.json").write_text(json.dumps(listed))
    with editing(path / "manifest.json") as manifest:
        manifest["files"]["list.json"] = asdict(checksum(path / "list.json"))
        vocabulary = {"kind": "listed", "file": "list.json", "reserved": [0, 1, 2]}
        manifest["tokenizer"] |= {"source": vocabulary, "target": vocabulary, "special": [0, 1, 2]}
    lines = ["ab c", "c  x ab </s>"]
    assert differences(in_python, path, lines, lines) == []


def news(data, language):
    return (data / f"wmt/newstest2014.en-de.{language}").read_text("utf-8").split("\n")[:-1]


def test_t5_small_on_the_news(library, t5_small_float, data):
    assert differences(library, t5_small_float, news(data, "en"), news(data, "de")) == []
    assert [*tokenizer_files(Bundle(t5_small_float))] == ["tokenizer.json"]


def test_the_real_opus_mt_tokenizer_on_the_news(library, data, built):
    def make(out):
        real, folder = data / "opus-mt-en-mg", out.with_name("opus-mt-checkpoint")
        folder.mkdir()
        for name in "source.spm", "target.spm", "vocab.json", "tokenizer_config.json":
            shutil.copyfile(real / name, folder / name)
        config = json.loads((real / "config.json").read_bytes())
        keys = "vocab_size", "pad_token_id", "decoder_start_token_id"
        save_fairseq(folder, "Marian", {}, lively=False, **{key: config[key] for key in keys})
        export(folder, out)

    assert differences(library, built("opus-mt", make), news(data, "en"), news(data, "en")) == []
