"""nginx and wrk, the peers of the HTTP connectors. All their traffic stays on loopback."""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

from tests.support.server_process import server_process, unprivileged
from tests.support.waiting import free_port, is_listening

NGINX_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{ worker_connections 4096; }}
http {{
  access_log off; keepalive_requests 1000000000; client_max_body_size 0;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{port}; location / {{ return 200 '{{"accepted":1}}'; }} }}
}}
"""


def peer(name: str) -> Path:
    return Path(os.environ["WEIR_PEERS"]) / "bin" / name


@contextlib.contextmanager
def running_nginx(folder: Path) -> Iterator[tuple[str, int]]:
    """Yields the URL and process id of an nginx that answers 200. The client needs the other core."""
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX_CONFIGURATION.format(port=port))
    command = [*unprivileged(), peer("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with server_process(command, folder / "nginx.log", lambda: is_listening(port), signal.SIGTERM) as process:
        yield f"http://127.0.0.1:{port}/events", process.pid


def wrk_command(url: str, body: Path, connections: int, seconds: int) -> list[str | Path]:
    script = body.with_suffix(".lua")
    script.write_text(f'wrk.method = "POST"\nwrk.body = io.open("{body}"):read("*a")\n')
    return [peer("wrk"), "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script, url]


def requests_made(report: str) -> int:
    """From wrk's report. Every one must have been answered with a 2xx."""
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    return int(re.findall(r"(\d+) requests in", report)[0])


def run_wrk(url: str, body: Path, connections: int, seconds: int) -> int:
    return requests_made(subprocess.check_output(wrk_command(url, body, connections, seconds), text=True))
