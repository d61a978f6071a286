"""A loopback relay in front of a test server, to cut one client off without stopping the server."""

import selectors
import socket
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread


class Relay(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, server_port):
        super().__init__(("127.0.0.1", 0), Connection)
        self.server_port = server_port
        self.port = self.server_address[1]
        self.is_cut = False

    @contextmanager
    def cut(self):
        self.is_cut = True
        yield
        self.is_cut = False


class Connection(BaseRequestHandler):
    def handle(self):
        with (
            suppress(ConnectionError),
            socket.create_connection(("127.0.0.1", self.server.server_port)) as upstream,
            selectors.DefaultSelector() as selector,
        ):
            selector.register(self.request, selectors.EVENT_READ, upstream)
            selector.register(upstream, selectors.EVENT_READ, self.request)
            while True:
                for ready, _ in selector.select():
                    data = ready.fileobj.recv(65536)
                    if not data or self.server.is_cut:
                        return
                    ready.data.sendall(data)


@contextmanager
def relay_to(server_port):
    with Relay(server_port) as relay:
        Thread(target=relay.serve_forever, args=[0.01], daemon=True).start()
        yield relay
        relay.shutdown()
