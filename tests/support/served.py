"""A real llama-server on a model, for tests that ask llama.cpp itself what it does with it."""

import contextlib
import http.client
import json
import os
import re
import subprocess
import tempfile

from campaigns import reserved_port, wait_for


class Served:
    def __init__(self, port, log):
        self.port, self._log = port, log

    def request(self, path, body=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("POST" if body else "GET", path, body and json.dumps(body))
            reply = connection.getresponse()
            return reply.status, json.load(reply)

    def is_healthy(self):
        with contextlib.suppress(ConnectionError):
            return self.request("/health")[0] == 200
        return False

    def log(self):
        return os.pread(self._log.fileno(), 1 << 26, 0).decode(errors="replace")

    def buffer_bytes(self, kind):
        """The sum of the logged buffers of a kind: model, KV, RS, output or compute."""
        sizes = re.findall(rf" {kind} buffer size = +([\d.]+) MiB", self.log())
        return sum(map(float, sizes)) * 2**20


def serve(model, context, *options, program="llama-server"):
    argv = [program, "-m", model, "-c", context, "-np", 1, "-b", 512, "-ub", 512, "-t", 1]
    return serve_command([*argv, *(options or ["-fa", "on", "--fit", "off", "-lv", 4])])


@contextlib.contextmanager
def serve_command(argv, env=None, until=None):
    """Waits for the server to be healthy, or only until its log has the text."""
    with reserved_port() as port, tempfile.TemporaryFile() as log:
        argv = [*argv, "--host", "127.0.0.1", "--port", port, "--no-warmup"]
        child = subprocess.Popen(list(map(str, argv)), stdout=log, stderr=log, env=env)
        served = Served(port, log)

        def is_ready():
            assert child.poll() is None, served.log()[-3000:]
            if until:
                return until in served.log()
            # A thread of its own writes the log, which may fall behind the answers.
            return "model loaded" in served.log() and served.is_healthy()

        try:
            wait_for(is_ready)
            yield served
        finally:
            child.kill()
            child.wait()
