"""Times each page of the dashboard with the demo's few runs, and again with 100,000."""

import os
import random
import signal
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

RUNS = 100_000
PROJECTS = 50
CASES_IN_PROJECT = 40
ROUNDS = 15
LIMIT_MS = 100
YEAR_MS = 365 * 24 * 3600 * 1000

Row = dict[str, Any]


def start_demo(program: str, folder: Path) -> tuple["subprocess.Popen[str]", str]:
    # A real browser would use up the one-time link.
    opener = folder / "xdg-open"
    opener.write_text("#!/bin/sh\n")
    opener.chmod(0o755)
    variables = {**os.environ, "TMPDIR": str(folder), "PATH": f"{folder}:{os.environ['PATH']}", "PROOFRUN_LOG": "error"}
    demo = subprocess.Popen([program, "demo"], env=variables, stdout=subprocess.PIPE, text=True)
    assert demo.stdout
    return demo, next(line.strip() for line in demo.stdout if "/setup/" in line)


def insert(database: sqlite3.Connection, table: str, row: Row) -> None:
    database.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()])


def fill(database: sqlite3.Connection) -> None:
    """Copies the demo's first request over a year, into many projects and cases."""

    def first(query: str) -> Row:
        return dict(database.execute(query).fetchone())

    chance, now = random.Random(1), int(time.time() * 1000)
    request = first("SELECT * FROM requests ORDER BY created_at")
    runs = [dict(run) for run in database.execute("SELECT * FROM runs WHERE request_id = ?", [request["id"]])]
    project, case, entry = (first(f"SELECT * FROM {table}") for table in ["projects", "cases", "ledger"])
    delivery = first("SELECT * FROM deliveries WHERE event = 'issue_comment'")
    projects = [project["id"], *range(10**9, 10**9 + PROJECTS - 1)]
    for own in projects[1:]:
        insert(database, "projects", project | {"id": own, "name": f"shop-{own}"})
        for number in range(CASES_IN_PROJECT):
            figures = {"usual_ms": chance.randrange(60_000), "flaky_per_thousand": chance.randrange(100)}
            names = {"id": f"case_{own}_{number}", "file": f"qa/{number}.md", "name": f"Case {number}"}
            insert(database, "cases", case | figures | names | {"project_id": own})
    for number in range(RUNS // len(runs)):
        name, moment = f"{chance.getrandbits(80):020x}", now - chance.randrange(YEAR_MS)
        place = {"id": name, "project_id": chance.choice(projects)}
        status = {"status": chance.choices(["passed", "failed", "errored"], [90, 9, 1])[0], "created_at": moment}
        thread = {"thread": 2 + number // 100}
        insert(database, "requests", request | place | status | thread | {"origin": name})
        insert(database, "deliveries", delivery | place | thread | {"received_at": moment * 1000, "topic": name})
        for run in runs:
            own = f"{name}{run['position']}"
            names = {"id": own, "request_id": name, "page_token": own, "picture_token": own}
            insert(database, "runs", run | place | status | names | {"file": f"qa/{number % CASES_IN_PROJECT}.md"})
            insert(database, "ledger", entry | place | {"id": own, "request_id": name, "created_at": moment})
    database.execute("DELETE FROM daily_use")
    database.execute(
        """INSERT INTO daily_use SELECT workspace_id, date(created_at / 1000, 'unixepoch'), project_id, kind, SUM(credits)
           FROM ledger GROUP BY 1, 2, 3, 4"""
    )
    database.commit()


def paths(database: sqlite3.Connection) -> dict[str, str]:
    def oldest(column: str, table: str, order: str = "created_at") -> str:
        return str(database.execute(f"SELECT {column} FROM {table} ORDER BY {order}").fetchone()[0])

    fixed = """requests requests?status=failed requests?status=timed_out requests?pullRequest=1 requests?askedBy=nobody
        requests?repository=kiln/shop requests?repository=kiln/shop&status=timed_out requests?status=passed&askedBy=nobody
        requests?askedBy=you requests?status=passed&pullRequest=1 deliveries?event=issue_comment&pullRequest=1
        requests/new runs runs?status=failed runs?status=timed_out runs?repository=kiln/shop&status=errored
        cases cases?search=check cases?order=slowest projects projects/kiln/shop credits
        deliveries deliveries?pullRequest=1 deliveries?event=merge_group deliveries?repository=kiln/shop
        settings settings/integrations settings/members settings/secrets settings/keys settings/audit"""
    return {path: path for path in fixed.split()} | {
        "a request": f"requests/{oldest('id', 'requests')}",
        "the last page of requests": f"requests?before={oldest('id', 'requests')}",
        "the last page of runs": f"runs?before={oldest('id', 'runs')}",
        "a run's evidence": f"runs/{oldest('page_token', 'runs', 'rowid')}/",
        "a case": f"cases/{oldest('id', 'cases', 'rowid DESC')}",
        "a delivery": f"deliveries/{oldest('id', 'deliveries', 'received_at')}",
    }


def measure(fetch: Callable[[str], object], database: sqlite3.Connection) -> dict[str, float]:
    def milliseconds(path: str) -> float:
        started = time.perf_counter()
        fetch(path)
        return (time.perf_counter() - started) * 1000

    return {name: statistics.median(milliseconds(path) for _ in range(ROUNDS)) for name, path in paths(database).items()}


def main(program: str) -> int:
    with tempfile.TemporaryDirectory() as name:
        demo, link = start_demo(program, Path(name))
        try:
            browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
            browser.open(link).read()

            def fetch(path: str) -> None:
                url = link.split("setup/")[0] + path
                with browser.open(url) as answer:
                    assert answer.url == url and answer.read(), f"{url} has led to {answer.url}"

            database = sqlite3.connect(next(Path(name).glob("*/proofrun.db")), timeout=60)
            database.row_factory = sqlite3.Row
            fetch("projects/kiln/shop")
            while database.execute("SELECT job FROM jobs WHERE due_at IS NOT NULL").fetchone():
                time.sleep(0.5)
            few = measure(fetch, database)
            fill(database)
            many = measure(fetch, database)
        finally:
            demo.send_signal(signal.SIGINT)
            demo.wait()
    for page, taken in sorted(many.items(), key=lambda pair: pair[1]):
        print(f"{page}, {RUNS:,} runs / a few: {taken:.1f} ms / {few[page]:.1f} ms = {taken / few[page]:.1f}")
    return int(max(many.values()) >= LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
