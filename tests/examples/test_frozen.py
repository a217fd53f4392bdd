import os
import pkgutil
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.command import succeeds

NOBODY = 65534


@pytest.mark.slow
def test_the_build_translates_from_a_read_only_folder(examples, t5_small_int8, tmp_path):
    project = tomllib.loads(examples.with_name("pyproject.toml").read_text("utf-8"))["project"]
    [hooks] = pkgutil.resolve_name(project["entry-points"]["pyinstaller40"]["hook-dirs"])()
    succeeds("pack", t5_small_int8, tmp_path / "model.edgemt")
    with TemporaryDirectory() as dist:  # which, unlike tmp_path, another user can reach
        build = [sys.executable, "-m", "PyInstaller", "--add-data", "model.edgemt:."]
        build += ["--additional-hooks-dir", hooks, "--distpath", dist, examples / "frozen.py"]
        subprocess.run(build, cwd=tmp_path, check=True, timeout=900)
        paths = [Path(dist), *Path(dist).rglob("*")]
        for path in paths:
            path.chmod(0o555)

        def translate(*arguments):
            return subprocess.run(
                [Path(dist, "frozen", "frozen"), *arguments],
                env={"PATH": "", "HOME": dist, "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")},
                user=NOBODY if hasattr(os, "geteuid") and os.geteuid() == 0 else None,
                cwd=dist,
                capture_output=True,
                encoding="utf-8",
                timeout=120,
            )

        result = translate("Deutsch", "The house is wonderful. The house is small.")
        assert (result.stdout, result.stderr) == (
            "Das Haus ist wunderbar. Das Haus ist klein.\n",
            "",
        )
        assert (
            "seems to be French" in translate("de", "La maison est petite mais très jolie.").stderr
        )
        assert "It lacks Japanese" in translate("ja", "Hello.").stderr

        viewer = [sys.executable, "-m", "PyInstaller.utils.cliutils.archive_viewer", "-rbl"]
        [program] = Path(dist, "frozen").glob("frozen*")
        modules = subprocess.check_output([*viewer, program], encoding="utf-8").split()
        names = {name.partition(".")[0] for name in (*modules, *(path.name for path in paths))}
        assert {"toolkit", "onnxruntime", "edgemt_kernels"} <= names
        assert not names & {"torch", "libtorch", "transformers", "onnx", "openvino"}
        assert not names & {"huggingface_hub", "ml_dtypes", "tokenizers", "hf_xet"}
        print(f"The build has {sum(path.lstat().st_size for path in paths) / 1e6:.0f} MB.")
