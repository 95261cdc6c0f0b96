"""A worker's `/metrics`, `/healthz` and `/readyz`."""

import socket
import socketserver
import threading
from collections.abc import Callable, Mapping

from prometheus_client import MetricsHandler

from pipeline.errors import SettingsError

Probe = Callable[[], str | None]  # returns the problem, or None if all is well


def serve(host: str, port: int, probes: Mapping[str, Probe]) -> None:
    """Answer from a thread of its own, until the process ends. Raises SettingsError if the address cannot be had."""

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                return super().do_GET()
            problem = probes[path]() if path in probes else "try /metrics, /healthz or /readyz"
            self.send_response(404 if path not in probes else 503 if problem else 200)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"{problem or 'ok'}\n".encode())

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        allow_reuse_address = daemon_threads = True

        def handle_error(self, *_: object) -> None:
            """Ignore clients that disconnect."""

    try:
        server = Server((host, port), Handler)
    except OSError as error:
        remedy = "choose another with --metrics-port or --host"
        raise SettingsError(f"cannot serve metrics on port {port} of {host}: {error.strerror}; {remedy}") from None
    threading.Thread(target=server.serve_forever, args=(60,), daemon=True).start()
