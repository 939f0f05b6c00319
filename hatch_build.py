"""Generate the protobuf code whenever a wheel or an editable install is built."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateProtos(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        script = Path(__file__).parent / "scripts" / "generate_protos.py"
        subprocess.run([sys.executable, script], check=True)
