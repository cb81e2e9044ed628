"""ClickHouse's own HTTP server, which chDB holds. Run as `python -m tests.servers.clickhouse FOLDER`.

Beside a full server it lacks TLS, distributed DDL, a place to store users, and the port over which replicas talk. So
its users are in a file, and a replicated table can be created but stays read-only
(https://github.com/ClickHouse/ClickHouse/issues/78632).
"""

import os
import re
import sys
from pathlib import Path
from string import Template
from urllib.parse import quote

from spanledger.sinks.clickhouse import analysts
from spanledger.sinks.clickhouse.engine import SETTINGS
from spanledger.sinks.clickhouse.store import read_sql

from .process import HOST, Process, free_port

PASSWORD = "p@ss/w:rd"
ANALYSTS = ["spanledger_analyst", "spanledger_analyst_default"]
"""Each is a user with the grants of the role of that name."""

_HERE = Path(__file__).parent


class ClickHouse(Process):
    def __init__(self, folder: Path):
        port, self.data = free_port(), folder / "data"
        values = {
            "host": HOST,
            "port": port,
            "password": PASSWORD,
            "analysts": "".join(map(_analyst, ANALYSTS)),
            "client_settings": "".join(f"<{name}>{value}</{name}>" for name, value in SETTINGS.items()),
        }
        for name in ("config", "users"):
            template = Template((_HERE / f"clickhouse-{name}.xml").read_text())
            (folder / f"{name}.xml").write_text(template.substitute(values))
        super().__init__([sys.executable, "-m", __name__, folder], folder / "log", port, cwd=_HERE.parents[1])
        self.url = self.url_of("owner")

    def url_of(self, user, password=PASSWORD, port=None):
        return f"http://{user}:{quote(password, safe='')}@{HOST}:{port or self.port}"


def _analyst(role):
    script = Template(read_sql(analysts.__file__, "analyst_role")).substitute(role=role)
    grants = "".join(f"<query>{grant}</query>" for grant in re.findall("(GRANT .*) TO", script))
    return f"<{role}><password>{PASSWORD}</password><profile>analyst</profile><grants>{grants}</grants></{role}>"


if __name__ == "__main__":
    import chdb

    os.chdir(sys.argv[1])  # chDB reads config.xml here. It listens for as long as the query runs.
    forever = "SELECT sleepEachRow(1) FROM system.numbers SETTINGS max_block_size = 1 FORMAT Null"
    chdb._chdb.query(f"SYSTEM START LISTEN HTTP; {forever}", "TSV", path=str(Path("data").absolute()))
