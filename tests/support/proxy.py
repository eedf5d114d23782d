"""A loopback TCP proxy that a test can cut, to make an outage without touching a shared server."""

import contextlib
import select
import socket
import threading


class Proxy:
    """Passes connections to `port` on to `target_port`. Use it in a `with` statement."""

    def __init__(self, target_port, port=0):
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", port))
        self.port = self._listener.getsockname()[1]
        self._turned_away = threading.Event()
        self._down = False
        self._flowing = threading.Event()
        self._flowing.set()
        self._budget = None
        self._clients = []
        self._deaf = False
        self.lost_bytes = 0

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()
        self._flowing.set()

    @property
    def connections(self):
        """How many have come so far."""
        return len(self._clients)

    def cut(self):
        """Closes every connection, and each new one until `restore`."""
        self._turned_away.clear()
        self._down = True
        for client in self._clients:
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def cut_after(self, count):
        """Cuts once the server has sent `count` more bytes."""
        self._budget = count

    def freeze(self):
        """Keeps connections open but passes nothing on until `restore`, like a server that hangs."""
        self._flowing.clear()

    def lose_replies(self):
        """Passes requests on, but none of the server's bytes. Cut the connections before `restore`."""
        self._deaf = True

    def restore(self):
        self._down = self._deaf = False
        self._flowing.set()

    def restore_after_a_retry(self):
        assert self._turned_away.wait(60), "nothing tried to connect while the proxy was cut"
        self.restore()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                self._clients.append(client)
                if self._down:
                    self._turned_away.set()
                    client.close()
                else:
                    threading.Thread(target=self._relay, args=(client,), daemon=True).start()

    def _relay(self, client):
        with contextlib.suppress(OSError), client, socket.create_connection(self._target) as server:
            for side in (client, server):
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for side in select.select([client, server], [], [])[0]:
                    if not (data := side.recv(1 << 16)):
                        return
                    self._flowing.wait()
                    if side is server and self._deaf:
                        self.lost_bytes += len(data)
                        continue
                    if side is server and self._spends_budget(len(data)):
                        return self.cut()
                    (server if side is client else client).sendall(data)

    def _spends_budget(self, count):
        if self._budget is None:
            return False
        self._budget = self._budget - count if self._budget > count else None
        return self._budget is None
