"""What end-to-end tests share: a game in a temporary folder, a real server on it, and a client.

    class Gathering(harness.TestCase):
        def test_it(self):
            server = self.serve(self.game({"rules/main.lua": RULES}))
            client = server.login("li")
            self.assertTrue(client.command("gather", mine=3, troops=100)["ok"])

The client is built on the websockets package, and shares no code with the server.
"""
import asyncio
import atexit
import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from pathlib import Path

import websockets

ROOT = Path(__file__).resolve().parents[2]
MARCHLAND = os.path.abspath(os.environ.get("MARCHLAND", ROOT / "build/marchland"))
SANITIZER = os.environ.get("MARCHLAND_SANITIZER", "")
PATIENCE_SECONDS = int(os.environ.get("PATIENCE", 90))  # only a failing test waits this long
os.environ.setdefault("MARCHLAND_WORKERS", "2")  # the same on every machine
os.environ.setdefault("MARCHLAND_GATEWAY_THREADS", "3")
CACHE = tempfile.TemporaryDirectory(prefix="marchland-cache-")  # and not the user's own
atexit.register(CACHE.cleanup)
os.environ["MARCHLAND_CACHE"] = CACHE.name


def run(*args, **options):
    """Runs the program to its end, and returns a subprocess.CompletedProcess with text."""
    return subprocess.run([MARCHLAND, *map(str, args)], capture_output=True, text=True,
                          timeout=PATIENCE_SECONDS, **options)


def output(*args, **options):
    """Runs the program, which must succeed, and returns what it printed."""
    done = run(*args, **options)
    if done.returncode:
        raise AssertionError(f"marchland {args} exited with {done.returncode}: {done.stderr}")
    return done.stdout


def wait_for(check, what="the condition"):
    """Polls until `check()` gives something true, and returns that. It polls ever less often, as
    a check may start a process, and would take the cores from what it waits for."""
    began = time.monotonic()
    while not (result := check()):
        waited = time.monotonic() - began
        if waited > PATIENCE_SECONDS:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(min(0.02 + waited / 8, 0.5))
    return result


def free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def open_map(width=48, height=32):
    """A Tiled hex map, all plain."""
    return json.dumps({
        "type": "map", "orientation": "hexagonal", "staggeraxis": "y", "staggerindex": "odd",
        "width": width, "height": height, "tilewidth": 28, "tileheight": 32, "hexsidelength": 16,
        "tilesets": [{"firstgid": 1, "name": "land", "tilecount": 1,
                      "tiles": [{"id": 0, "type": "plain"}]}],
        "layers": [{"type": "tilelayer", "name": "ground", "width": width, "height": height,
                    "data": [1] * (width * height)}],
    })


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


class Client:
    """A blocking WebSocket client. `received` holds every message that it has read."""

    _ids = itertools.count(1)

    def __init__(self, url, **options):
        async def connect():
            return await websockets.connect(url, max_size=None, max_queue=None, close_timeout=1,
                                            ping_interval=None, open_timeout=PATIENCE_SECONDS,
                                            **options)
        self.received, self.player = [], None
        self._unclaimed = []
        self._loop = asyncio.new_event_loop()
        try:
            self.socket = self._loop.run_until_complete(connect())
        except BaseException:
            self._loop.close()
            raise

    def close(self):
        if not self._loop.is_closed():
            self.socket.transport.abort()
            self._loop.run_until_complete(self.socket.close_connection_task)
            self._loop.close()

    def send(self, message):
        """Sends a dict as JSON, and text or bytes as they are."""
        frame = json.dumps(message) if isinstance(message, dict) else message
        self._loop.run_until_complete(self.socket.send(frame))

    def _read(self, timeout):
        frame = self._loop.run_until_complete(asyncio.wait_for(self.socket.recv(), timeout))
        message = json.loads(frame) if isinstance(frame, str) else {"binary": frame}
        self.received.append(message)
        return message

    def expect(self, op=None, where=lambda message: True, timeout=PATIENCE_SECONDS, **keys):
        """The first message not yet claimed that has this op and these keys, and passes `where`.
        Raises asyncio.TimeoutError, or websockets.ConnectionClosed."""
        if op:
            keys["op"] = op

        def fits(message):
            return all(message.get(key) == value for key, value in keys.items()) and where(message)
        for index, message in enumerate(self._unclaimed):
            if fits(message):
                return self._unclaimed.pop(index)
        deadline = time.monotonic() + timeout
        while not fits(message := self._read(deadline - time.monotonic())):
            self._unclaimed.append(message)
        return message

    def login(self, name):
        self.send({"op": "login", "name": name})
        self.player = self.expect("welcome")["player"]
        return self

    def order(self, name, id=None, /, **args):
        """Sends a command, and returns its id without waiting."""
        id = id or f"c{next(self._ids)}"
        self.send({"op": "command", "id": id, "name": name, "args": args})
        return id

    def command(self, name, id=None, /, **args):
        """Sends a command, and returns its result."""
        return self.expect("result", id=self.order(name, id, **args))

    def ask(self, name, /, **args):
        """Sends a query, and returns its id without waiting."""
        id = f"q{next(self._ids)}"
        self.send({"op": "query", "id": id, "name": name, "args": args})
        return id

    def query(self, name, /, **args):
        """Sends a query, and returns its result."""
        return self.expect("result", id=self.ask(name, **args))


class Server:
    """`marchland serve` on a port of its own choosing. `popen` goes to subprocess.Popen."""

    def __init__(self, game, data, flags=("--dev",), **popen):
        self.game, self.data, self.flags, self._popen = Path(game), Path(data), flags, popen
        self.process = self.url = self.port = None
        self._clients = []
        self._stdout, self._stderr = (tempfile.TemporaryFile(buffering=0) for _ in range(2))

    def arguments(self):
        return ["serve", self.game, "--port", 0, "--data", self.data]

    def launch(self):
        """Starts the process, and does not wait for it."""
        self._stdout.seek(0)
        self._stdout.truncate()
        command = [MARCHLAND, *self.arguments(), *self.flags]
        options = {"stdin": subprocess.DEVNULL, "stdout": self._stdout, "stderr": self._stderr}
        self.process = subprocess.Popen(list(map(str, command)), **{**options, **self._popen})

    def start(self):
        """Starts it, or starts it again on the same data, and waits until it listens."""
        def listening():
            if self.process.poll() is not None:
                raise AssertionError(f"the server exited with {self.process.returncode}:\n"
                                     + self.log())
            return re.search(r"^listening on (https?://.*:(\d+))\n", self.printed(), re.M)
        self.launch()
        found = wait_for(listening, "the server to listen")
        self.url, self.port = found[1], int(found[2])
        return self

    def stop(self, number=signal.SIGTERM):
        """Signals it, and returns its exit status."""
        self.process.send_signal(number)
        return self.process.wait(PATIENCE_SECONDS)

    def kill(self):
        return self.stop(signal.SIGKILL)

    def close(self):
        """A server that is still running must stop cleanly, which is when sanitizers report."""
        for client in self._clients:
            client.close()
        try:
            if self.process and self.process.returncode is None and self.stop():
                raise AssertionError(f"the server ended with {self.process.returncode}:\n"
                                     + self.log())
        finally:
            if self.process:
                self.kill()
            self._stdout.close()
            self._stderr.close()

    def printed(self):
        """This run's standard output."""
        return os.pread(self._stdout.fileno(), 1 << 20, 0).decode()

    def log(self):
        """The standard error of every run so far."""
        return os.pread(self._stderr.fileno(), 1 << 24, 0).decode(errors="replace")

    def wait_for_log(self, pattern):
        return wait_for(lambda: re.search(pattern, self.log()), f"{pattern!r} in the log")

    def connect(self, **options):
        self._clients.append(Client(self.url.replace("http", "ws", 1) + "/ws", **options))
        return self._clients[-1]

    def login(self, name):
        return self.connect().login(name)

    def get(self, path, headers=None):
        """Returns the status, headers and body."""
        request = urllib.request.Request(self.url + path, headers=headers or {})
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = direct.open(request, timeout=PATIENCE_SECONDS)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.headers, response.read()

    def admin(self, *args, **options):
        """Runs an operator's command on this server's data; returns the CompletedProcess."""
        return run(*args, "--data", self.data, **options)

    def ask(self, *args):
        """Runs an operator's command, which must succeed, with --json, and returns the value."""
        return json.loads(output(*args, "--json", "--data", self.data))

    def eval(self, source):
        return json.loads(output("eval", source, "--data", self.data))

    def status(self):
        return self.ask("status")


class TestCase(unittest.TestCase):
    """Removes its folders and stops its servers when each test ends."""

    def folder(self):
        path = Path(tempfile.mkdtemp(prefix="marchland-"))
        self.addCleanup(shutil.rmtree, path)
        return path

    def dead_end(self):
        """A HOST:PORT of this test's own that refuses connections: bound, but not listening."""
        unanswered = self.enterContext(socket.socket())
        unanswered.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{unanswered.getsockname()[1]}"

    def game(self, files=None, like=None, settings="tick_ms = 10"):
        """A copy of the game `like` (such as "examples/starter"), or else an open 48x32 hex map
        with these settings; and then these files, by path."""
        path = self.folder() / "game"
        if like:
            shutil.copytree(ROOT / like, path, ignore=shutil.ignore_patterns(".marchland"))
        else:
            write_files(path, {"game.lua": f'return {{ map = "world.tmj", {settings} }}',
                               "world.tmj": open_map()})
        write_files(path, files or {})
        return path

    def server(self, game, *flags, data=None, dev=True, **popen):
        """A server that has not been started."""
        server = Server(game, data or self.folder() / "data", ("--dev",) * dev + flags, **popen)
        self.addCleanup(server.close)
        return server

    def serve(self, game, *flags, **options):
        """A server that is listening. Under --dev, the default, saving a file reloads it."""
        return self.server(game, *flags, **options).start()
