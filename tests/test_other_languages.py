"""The manual's commands give Go, Java and C# the player's API, under names that never change."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.tools import TOOLS, give_up, require_tool

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
SERVICES = ("Lobby", "Table", "Scoring", "Replay")
# Where Debian keeps the libraries that generated code imports.
GO_LIBRARIES = Path("/usr/share/gocode")
JARS = [
    Path(f"/usr/share/java/{name}.jar")
    for name in (
        "protobuf",
        "grpc-api",
        "grpc-protobuf",
        "grpc-stub",
        "guava",
        "geronimo-annotation-1.3-spec",
    )
]


def run(*command, cwd=ROOT, **settings):
    env = os.environ | {"PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}"} | settings
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def documented(words):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/clients.md").read_text(), re.DOTALL)
    (script,) = (block for block in blocks if words in block)
    return script


def generate(language, folder, *programs):
    for name in ("buf", *programs):
        require_tool(name)
    script = documented("buf generate").replace("go.yaml", f"{language}.yaml")
    run("sh", "-ec", script.replace("DIR", str(folder)))


def require_files(*paths):
    if missing := [str(path) for path in paths if not path.exists()]:
        give_up(f"Missing {', '.join(missing)}; .ci/run names the Debian packages.")


def assert_go_compiles(folder):
    require_files(GO_LIBRARIES / "src/google.golang.org/grpc")
    package = folder / "cardhall/v1"
    uses = [*(f"New{name}ServiceClient" for name in SERVICES), "ClientFrame{}", "Receipt{}"]
    (package / "uses.go").write_text(
        "package cardhallv1\n" + "".join(f"var _ = {name}\n" for name in uses)
    )
    go = require_tool("go")
    run(go, "build", "-gcflags=-N -l", cwd=package, GO111MODULE="off", GOPATH=str(GO_LIBRARIES))


def test_buf_generates_go_that_compiles(tmp_path):
    generate("go", tmp_path, "protoc-gen-go", "protoc-gen-go-grpc")

    assert_go_compiles(tmp_path)


def test_protoc_generates_go_that_compiles(tmp_path):
    for name in ("protoc", "protoc-gen-go", "protoc-gen-go-grpc"):
        require_tool(name)

    run("sh", "-ec", documented("--go_out").replace("DIR", str(tmp_path)))

    assert_go_compiles(tmp_path)


def test_buf_generates_java_that_compiles_under_the_released_names(tmp_path):
    generate("java", tmp_path, "protoc", "grpc_java_plugin")
    require_files(*JARS)
    sources = list((tmp_path / "cardhall/v1").glob("*.java"))

    # A new message named like its file would rename the file's class, and `buf breaking` allows it.
    assert {source.stem for source in sources} >= {
        *("Export", "Game", "Gateway", "Log", "TableAdmin", *SERVICES),
        *("DealOuterClass", "ReceiptOuterClass", "ViewOuterClass"),
        *(f"{name}ServiceGrpc" for name in SERVICES),
    }
    quickly = ("-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-proc:none")
    libraries = os.pathsep.join(map(str, JARS))
    run(require_tool("javac"), *quickly, "-cp", libraries, "-d", tmp_path / "classes", *sources)


def test_buf_generates_csharp_in_the_released_namespace(tmp_path):
    generate("csharp", tmp_path, "protoc", "grpc_csharp_plugin")
    code = "".join(source.read_text() for source in tmp_path.glob("*.cs"))

    assert set(re.findall(r"^namespace (\S+)", code, re.MULTILINE)) == {"Cardhall.V1"}
    classes = {*(f"{name}ServiceClient" for name in SERVICES), "ClientFrame", "Receipt"}
    assert set(re.findall(r"partial class (\w+)", code)) >= classes
