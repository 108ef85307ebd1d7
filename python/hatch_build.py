"""Puts the three programs into the wheel.

It builds them with cargo, unless `ERRAND_WHEEL_BINARIES` names a folder that has them. `cargo xtask dist` also sets
`ERRAND_WHEEL_PLATFORM`, the platform tag, and `ERRAND_WHEEL_NOTICES`, a file with the linked crates' licences.
"""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PROGRAMS = ["agent-route", "agent-local", "agent-remote"]


def build(root: str) -> Path:
    """Builds for release, and gives the folder of the programs."""
    if not shutil.which("cargo"):
        raise SystemExit("building errand needs Rust; install it from https://rustup.rs, or install a built wheel")
    command = ["cargo", "build", "--locked", "--release", "--bins", "--message-format=json-render-diagnostics"]
    messages = subprocess.run(command, cwd=root, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return Path(next(filter(None, (json.loads(message).get("executable") for message in messages)))).parent


# The number of its type parameters differs between releases of hatchling.
class ProgramsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = Path(os.environ.get("ERRAND_WHEEL_BINARIES") or build(self.root))
        platform = os.environ.get("ERRAND_WHEEL_PLATFORM") or sysconfig.get_platform()
        build_data["shared_scripts"] = {str(folder / name): name for name in PROGRAMS}
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + platform.replace("-", "_").replace(".", "_")
        if notices := os.environ.get("ERRAND_WHEEL_NOTICES"):
            build_data["extra_metadata"] = {notices: "THIRD-PARTY-LICENSES"}
