"""A proxy on loopback that delays each call to moto, as a network would, and counts the calls."""

import contextlib
import re
import socket
import socketserver
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from .moto_server import LOOPBACK, Moto


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, moto: Moto, latency: float) -> None:
        super().__init__((LOOPBACK, 0), Call)
        self.moto, self.latency = moto, latency
        self.url = f"http://{LOOPBACK}:{self.server_address[1]}"
        self.requests: list[bytes] = []

    def take_requests(self) -> list[bytes]:
        requests, self.requests = self.requests, []
        return requests

    def forward(self, request: bytes) -> bytes:
        """moto closes the connection after each response."""
        with socket.create_connection((LOOPBACK, self.moto.port)) as connection, connection.makefile("rb") as response:
            connection.sendall(request)
            connection.shutdown(socket.SHUT_WR)
            return response.read()

    def replay(self, requests: list[bytes], clients: int, latency: float) -> float:
        """The seconds that clients which do nothing else need for the calls."""

        def call(request: bytes) -> None:
            time.sleep(latency)
            self.forward(request)

        start = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(call, requests))
        return time.perf_counter() - start


class Call(socketserver.StreamRequestHandler):
    server: Proxy

    def handle(self) -> None:
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            if not (line := self.rfile.readline()):
                return
            head += line
        length = re.search(rb"(?im)^content-length: *(\d+)", head)
        request = head + self.rfile.read(int(length[1]) if length else 0)
        self.server.requests.append(request)
        time.sleep(self.server.latency)
        self.wfile.write(self.server.forward(request))


@contextlib.contextmanager
def delaying(moto: Moto, latency: float) -> Iterator[Proxy]:
    with Proxy(moto, latency) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
