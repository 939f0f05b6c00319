"""Generate the protobuf code whenever a wheel or an editable install is built.

With `CARDHALL_COMPILE=1`, a wheel also gets the path of a move compiled to machine code.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateAndCompile(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        if not _is_compiling():
            return []
        # The compiler reads the types of all that the code imports.
        compiler = self.metadata.config["dependency-groups"]["compile"]
        return [*self.metadata.core.dependencies, *compiler]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if _is_compiling() and version == "editable":
            sys.exit("CARDHALL_COMPILE is for wheels: compiled code would hide your edits.")
        self._run("generate_protos.py")
        if _is_compiling():
            self._built = TemporaryDirectory()  # It must outlive this call.
            self._run("compile_hot_path.py", self._built.name)
            for file in Path(self._built.name).rglob("*.*"):
                build_data["force_include"][str(file)] = str(file.relative_to(self._built.name))
            build_data.update(pure_python=False, infer_tag=True)

    def _run(self, script: str, *arguments: str) -> None:
        subprocess.run([sys.executable, Path(self.root, "scripts", script), *arguments], check=True)


def _is_compiling() -> bool:
    given = os.environ.get("CARDHALL_COMPILE", "").strip()
    if given not in ("", "0", "1"):
        sys.exit(f"CARDHALL_COMPILE is 1 or 0, not {given!r}.")
    return given == "1"
