"""As near to an NPU as a machine without one gets, and the test for a machine that has one."""

import platform

import pytest

from tests.support.backends import compiled
from tests.support.command import assert_fails, edgemt, succeeds
from tests.support.sentences import ENGLISH
from toolkit import EngineError, Translator
from toolkit.runtime.engines import Backend
from toolkit.runtime.engines.onnxruntime.providers import (
    present_providers,
    qnn_devices,
    qnn_options,
)
from toolkit.runtime.engines.onnxruntime.sessions import open_session
from toolkit.runtime.engines.openvino.compiler import STAND_IN, present_devices


def npus():
    intel = [Backend("openvino", "npu")] if "npu" in present_devices() else []
    providers = (name for name, devices in present_providers().items() if "npu" in devices)
    return intel + [Backend(device="npu", provider=name) for name in providers]


@pytest.mark.parametrize(
    "flags", ["--engine openvino --device npu", "--device npu", "--provider qnn"]
)
def test_a_missing_device_lists_those_present(int8_bundle, flags):
    if npus():
        pytest.skip("only where there is no NPU")
    result = edgemt("translate", "-m", int8_bundle, *flags.split(), "--to", "de", "Hi")
    assert_fails(result, "finds no npu", "It finds: cpu")


@pytest.mark.parametrize("beam", [1, 4])
def test_openvinos_npu_plugin_translates_on_its_cpu_stand_in(t5_small_int8, monkeypatch, beam):
    monkeypatch.setenv(STAND_IN, "1")
    path = compiled(t5_small_int8, Backend(static=True)).path
    with Translator(path, engine="openvino", device="npu") as translator:
        translation = translator.translate("The house is wonderful.", target="de", beam=beam)
    assert translation == "Das Haus ist wunderbar."


def test_qualcomms_compiler_takes_the_whole_graph(int8_bundle, tmp_path):
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        pytest.skip("only on x86 Linux, which has QNN's offline compiler")

    def compile_for_htp(bundle, name):
        options = qnn_options(qnn_devices())
        options.add_session_config_entry("ep.context_enable", "1")
        options.add_session_config_entry("ep.context_file_path", str(tmp_path / name))
        open_session(bundle, bundle.read(name), options, None)
        return (tmp_path / name).exists()

    bundle = compiled(int8_bundle, Backend(provider="qnn"))
    for part in ("encoder.32", "decoder.32"):
        assert compile_for_htp(bundle, bundle.manifest.targets["qnn"].graphs[part])
    with pytest.raises(EngineError, match="fallback"):
        compile_for_htp(bundle, "onnxruntime.decoder.onnx")


@pytest.mark.npu
def test_a_real_npu_passes_verify(t5_small_float, t5_small_int8, tmp_path):
    assert npus(), "no NPU was found; see: edgemt devices"
    source = tmp_path / "source.txt"
    source.write_text("\n".join(ENGLISH), encoding="utf-8")
    for backend in npus():
        path, flags = compiled(t5_small_int8, backend).path, backend.flags.split()
        print(
            succeeds(
                "verify",
                path,
                "--against",
                t5_small_float,
                "--source",
                source,
                "--to",
                "de",
                *flags,
            )
        )
