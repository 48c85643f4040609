"""A bad network: a relay on loopback that delays bytes, and cuts connections when told to."""
import contextlib
import queue
import random
import socket
import threading
import time


def in_background(work, *args):
    def run():
        with contextlib.suppress(OSError):  # its socket was cut
            work(*args)
    threading.Thread(target=run, daemon=True).start()


def hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()


class Relay:
    """Listens on `port`. Each way takes `delay` seconds and up to `jitter` more, in order."""

    def __init__(self, target_port, delay, jitter):
        self._target, self._delay, self._jitter = target_port, delay, jitter
        self._random = random.Random(1)
        self._connections = []
        self.passing = threading.Event()  # while it is clear, bytes wait and nobody is told
        self.passing.set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        in_background(self._accept)

    def cut(self):
        """Drops every connection, and what is on its way."""
        connections, self._connections = self._connections, []
        for connection in connections:
            hang_up(connection)

    def close(self):
        hang_up(self._listener)
        self.cut()

    def _accept(self):
        while True:
            near = self._listener.accept()[0]
            far = socket.create_connection(("127.0.0.1", self._target))
            self._connections += [near, far]
            for source, sink in ((near, far), (far, near)):
                in_flight = queue.SimpleQueue()
                in_background(self._read, source, in_flight)
                in_background(self._write, in_flight, sink)

    def _read(self, source, in_flight):
        try:
            while data := source.recv(1 << 16):
                due = time.monotonic() + self._delay + self._random.random() * self._jitter
                in_flight.put((due, data))
        finally:
            in_flight.put(None)

    def _write(self, in_flight, sink):
        for due, data in iter(in_flight.get, None):
            time.sleep(max(0, due - time.monotonic()))
            self.passing.wait()
            sink.sendall(data)
        hang_up(sink)
