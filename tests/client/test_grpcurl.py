import json
import os
import re
import subprocess
from pathlib import Path

from tests.support.cli import clean_env

PAGE = Path(__file__).parents[2] / "docs" / "clients.md"


def test_the_grpcurl_lines_in_the_docs_join_a_table_and_make_a_move(grpcurl, brisk_hall):
    (script,) = re.findall(r"```sh\n(LOBBY=.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    env = clean_env(
        PATH=f"{Path(grpcurl).parent}{os.pathsep}{os.environ['PATH']}",
        CARDHALL_LOBBY_ADDRESS=brisk_hall.lobby,
        CARDHALL_TABLE_ADDRESS=brisk_hall.table,
    )

    printed = subprocess.check_output(["sh", "-ec", script], env=env, text=True, timeout=90)

    view = json.loads(printed[printed.index("{") :])["view"]
    assert [told["verb"] for told in view["table"]["happenings"]] == ["flipped"]
    assert view["you"]["turn"] == 2
