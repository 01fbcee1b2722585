"""A scripted OpenAI-compatible server on loopback, for faults and known timings.

A script takes a Request and yields steps: a number waits until that many seconds after the
request, a Pause for so many from now, a dict is a server-sent event, bytes go out as they are, and
a Refusal replaces the reply. Scripts share one thread, so they must not block.

For a tokcal that follows the mock's clock (mock_clock.c), time passes only while both wait. What it
measures is then exactly what the script says, on any machine and beside any load.
"""

import contextlib
import fcntl
import json
import math
import select
import socket
import struct
import sys
import threading
import time
from dataclasses import dataclass, field

DONE = b"data: [DONE]\n\n"
HANG = 3600.0
RESET = object()
SIOCOUTQNSD = 0x894B  # Linux: the bytes that a socket has yet to send


@dataclass
class Pause:
    seconds: float


@dataclass
class Refusal:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    text: str
    tokens: int
    at: float

    @property
    def limit(self):
        return self.body["max_tokens"]


def event(data):
    return b"data: " + json.dumps(data, ensure_ascii=False).encode() + b"\n\n"


def delta(**fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": None}]}


def ending(request, tokens, reason="length", **usage):
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
    counts = {"prompt_tokens": request.tokens, "completion_tokens": tokens, **usage}
    yield {"choices": [], "usage": counts}
    yield DONE


def words(count, start=0.02, gap=0.001, key="content"):
    yield start
    for _ in range(count):
        yield delta(**{key: "word "})
        yield Pause(gap)


def healthy(request):
    yield from words(request.limit)
    yield from ending(request, request.limit)


def head(status, headers):
    lines = [f"HTTP/1.1 {status} Mock", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode()


def whole_reply(refusal):
    body = (refusal.body if isinstance(refusal.body, str) else json.dumps(refusal.body)).encode()
    return head(refusal.status, {"Content-Length": len(body), **refusal.headers}) + body


def play(request, script, mock):
    """Turns a script into the bytes to send and the times to wait for."""
    has_started = False
    for step in script(request):
        if isinstance(step, Refusal):
            yield whole_reply(step)
            return
        if step is RESET:
            return
        if not has_started:
            yield head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
            has_started = True
        if isinstance(step, Pause):
            yield mock.now + step.seconds
        elif isinstance(step, float | int):
            yield request.at + step
        elif step:
            data = event(step) if isinstance(step, dict) else step
            yield b"%x\r\n%s\r\n" % (len(data), data)
    yield b"0\r\n\r\n"


class Connection:
    """One request and its reply."""

    def __init__(self, peer, mock):
        self.socket, self.mock = peer, mock
        peer.setblocking(False)
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.received, self.missing, self.steps = bytearray(), math.inf, None
        self.unsent, self.due = b"", 0

    def read(self):
        data = self.socket.recv(1 << 20)
        if not data:
            raise ConnectionResetError
        self.received += data
        text, is_whole, body = self.received.partition(b"\r\n\r\n")
        if is_whole:
            first, *lines = text.decode().split("\r\n")
            headers = dict(line.split(": ", 1) for line in lines)
            self.missing = int(headers.get("Content-Length", 0)) - len(body)
            if not self.missing:
                self.steps = iter(self.mock.answer(first.split()[1], headers, body))

    def is_sending(self):
        if self.unsent or sys.platform != "linux":
            return bool(self.unsent)
        return any(fcntl.ioctl(self.socket, SIOCOUTQNSD, bytes(4)))

    def write(self):
        """Plays what is due. Raises StopIteration once all has left."""
        while True:
            if self.unsent:
                self.unsent = self.unsent[self.socket.send(self.unsent) :]
            if not self.steps or self.due > self.mock.now or self.is_sending():
                return
            step = next(self.steps)
            if isinstance(step, bytes):
                self.unsent = memoryview(step)
            else:
                self.due = step
            self.mock.has_acted = True

    def is_in_transit(self):
        """A timed request holds its last byte back on purpose."""
        return self.missing > 1 or self.is_sending()


class Mock:
    """requests holds the runs; probes the one-token requests by which prompts are sized.

    on_advance is told of the seconds that pass on the mock's clock."""

    def __init__(self):
        self.script = self.probe_script = healthy
        self.chars_per_token, self.template, self.tokenizer = 4.0, 13, False
        self.models, self.card, self.key = ["mock"], {}, None
        self.requests, self.probes, self.seen = [], [], []
        self.now, self.on_advance = 1000.0, lambda seconds: None
        self.connections, self.has_acted, self.is_over = [], False, False
        self.listener, self.clock = (
            socket.create_server(("127.0.0.1", 0), backlog=128) for _ in range(2)
        )
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.clock_port = self.clock.getsockname()[1]
        self.thread = threading.Thread(target=self.serve, daemon=True)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *error):
        self.is_over = True
        self.thread.join()

    def answer(self, path, headers, data):
        self.seen.append(path)
        if self.key and headers.get("Authorization") != f"Bearer {self.key}":
            return [whole_reply(Refusal(401, {"error": "wrong key"}))]
        missing = Refusal(404, "no")
        if not data:
            models = {"data": [{"id": name, **self.card} for name in self.models]}
            return [whole_reply(Refusal(200, models) if path == "/v1/models" else missing)]
        body = json.loads(data)
        text = body["messages"][0]["content"] if "messages" in body else body["prompt"]
        tokens = math.ceil(len(text) / self.chars_per_token)
        if path == "/tokenize":
            ids = Refusal(200, {"tokens": [1] * tokens})
            return [whole_reply(ids if self.tokenizer else missing)]
        request = Request(path, headers, body, text, tokens + self.template, self.now)
        is_probe = request.limit == 1
        (self.probes if is_probe else self.requests).append(request)
        return play(request, self.probe_script if is_probe else self.script, self)

    def work(self, timeout=0, also=()):
        """Does all that can be done now. Gives those of the other sockets that are readable."""
        sockets = [self.listener, *also, *(c.socket for c in self.connections)]
        readable = select.select(sockets, [], [], timeout)[0]
        if self.listener in readable:
            self.connections.append(Connection(self.listener.accept()[0], self))
        self.has_acted |= bool(readable)
        for connection in list(self.connections):
            try:
                if connection.socket in readable:
                    connection.read()
                connection.write()
            except BlockingIOError:
                continue
            except (ConnectionError, StopIteration):
                self.connections.remove(connection)
                connection.socket.close()
                self.has_acted = True
        return [other for other in also if other in readable]

    def next_due(self):
        return min((c.due for c in self.connections if c.due > self.now), default=math.inf)

    def keep_time(self, follower):
        """Answers each "I wait until then, on so many sockets" with the time."""
        while len(question := follower.recv(16, socket.MSG_WAITALL)) == 16:
            until, listens = struct.unpack("dd", question)
            self.has_acted = False
            self.work()
            is_awaited = listens and any(c.is_in_transit() for c in self.connections)
            if not self.has_acted and not is_awaited and until > self.now:
                before, self.now = self.now, min(until, self.next_due())
                self.on_advance(self.now - before)
                self.work()
            follower.sendall(struct.pack("d", self.now))

    def serve(self):
        try:
            while not self.is_over:
                start = time.monotonic()
                if self.work(0.001 if self.connections else 0.01, [self.clock]):
                    with self.clock.accept()[0] as follower, contextlib.suppress(ConnectionError):
                        self.keep_time(follower)
                else:
                    self.now += time.monotonic() - start
        finally:
            for each in self.listener, self.clock, *(c.socket for c in self.connections):
                each.close()
