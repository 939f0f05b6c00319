import fcntl
import os
import shutil

import pytest

from tests.deploy.image import Image, Store, require_a_builder
from tests.deploy.manifests import ROOT


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """Holds `cardhall:dev`. A run's workers share it, and the last to leave removes it."""
    require_a_builder()
    run = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        run = run.parent
    folder = run / "images"
    store = Store(folder)
    with (run / "images.used").open("w") as used, (run / "images.built").open("w") as built:
        fcntl.flock(used, fcntl.LOCK_SH)
        fcntl.flock(built, fcntl.LOCK_EX)
        if "cardhall:dev" not in store.buildah("images", "--format={{.Name}}:{{.Tag}}"):
            store.add_base("python:debian")
            store.build("cardhall:dev", ROOT, BASE="python:debian")
        fcntl.flock(built, fcntl.LOCK_UN)
        yield store
        try:
            fcntl.flock(used, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def image(store):
    return Image(store, "cardhall:dev")
