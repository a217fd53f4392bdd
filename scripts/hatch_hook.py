"""Compiles the kernels when pip or hatchling builds edgemt.

EDGEMT_BUILD_FOR names another of build_kernels.py's systems to make a wheel for, or "none".
"""

import os
import runpy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        kernels = runpy.run_path(
            str(Path(self.root, "scripts", "build_kernels.py"))
        )  # not on the path
        wanted = os.environ.get("EDGEMT_BUILD_FOR")
        systems = kernels["SYSTEMS"] | {"none": None}
        if wanted and wanted not in systems:
            raise SystemExit(f"error: EDGEMT_BUILD_FOR must be one of {', '.join(systems)}")
        system = systems[wanted] if wanted else kernels["this_system"]()
        if system is None:
            self.app.display_warning("No fused kernels for this system; stock operators will run.")
        elif version == "editable":
            kernels["build"](system, Path(self.root, kernels["HOME"]))
        else:
            self._scratch = TemporaryDirectory()  # lasts until the wheel is written
            library = kernels["build"](system, Path(self._scratch.name))
            build_data["force_include"][str(library)] = (kernels["HOME"] / library.name).as_posix()
            build_data["pure_python"] = False
            build_data["tag"] = f"py3-none-{system.wheel_tag}"
