#!/bin/sh
# Builds the wheel, and installs it with only its own locked dependencies in a new environment.
# The Dockerfile runs this, and so do the manifests' tests. Usage: install_release.sh FOLDER
set -eu
target=$1
python=${PYTHON:-python3}
export UV_PYTHON_DOWNLOADS=never
wheels=$(mktemp -d)
trap 'rm -rf "$wheels"' EXIT

uv build --quiet --wheel --python "$python" --build-constraints requirements.lock --out-dir "$wheels"
uv venv --quiet --python "$python" "$target"
# Bytecode is made now, because a read-only image would otherwise make it at every start.
uv pip install --quiet --python "$target/bin/python" --constraints requirements.lock \
    --only-binary :all: --compile-bytecode "$wheels"/cardhall-*.whl
