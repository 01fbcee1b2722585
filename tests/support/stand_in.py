"""Stands in for an engine that is not installed, with replies of that engine's form.

A spec has the engine's "log", its "replies" by path (a JSON value, a text, or [status, value]),
and the form of its "stream". It runs in a test's process to be attached to, or as a program.
As a program it "dies" at the request whose path or body first holds that text.
"""

import contextlib
import json
import os
import signal
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from mock_server import DONE, event


def count(prompt):
    return len(prompt) if isinstance(prompt, list) else len(prompt) // 4


def prompt_of(body):
    return "".join(m["content"] for m in body["messages"]) if "messages" in body else body["prompt"]


def ollama_stream(body, spec):
    tokens = min(body["options"]["num_predict"], spec.get("most_tokens", 1 << 30))
    piece = {"message": {"content": " word"}} if "messages" in body else {"response": " word"}
    yield from [json.dumps(piece | {"done": False}).encode() + b"\n"] * tokens
    end = {"response": "", "done": True, "done_reason": "length", "load_duration": 1000}
    end |= {"prompt_eval_count": count(prompt_of(body)), "eval_count": tokens}
    end = spec.get("end", end) if body["options"]["num_predict"] > 1 else end
    yield json.dumps(end).encode() + b"\n" if end else b""


def completions_stream(body, spec):
    tokens = body["max_tokens"]
    yield b": keepalive 1/2\n\n"
    yield from [event({"choices": [{"text": " word", "finish_reason": None}]})] * tokens
    yield event({"choices": [{"text": "", "finish_reason": "length"}]})
    yield from map(event, spec.get("events", []))
    usage = {"prompt_tokens": count(prompt_of(body)), "completion_tokens": tokens}
    yield event({"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": 0}}})
    yield DONE


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def answer(self, status, pieces):
        self.send_response(status)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            for piece in pieces:
                time.sleep(0.0005)
                self.wfile.write(piece)

    def die_if_due(self, request):
        """With "slowly", it stops listening a while before it ends, as one that frees a model."""
        spec = self.server.spec
        if "dies" not in spec or spec["dies"] not in request:
            return
        print("error: the device is lost", flush=True)
        if not spec.get("slowly"):
            os.kill(os.getpid(), signal.SIGKILL)
        self.server.socket.shutdown(socket.SHUT_RDWR)
        self.connection.shutdown(socket.SHUT_RDWR)
        time.sleep(1.5)
        os._exit(7)

    def do_GET(self):
        self.die_if_due(self.path)
        reply = self.server.spec["replies"].get(self.path, [404, "Not Found"])
        status, value = reply if isinstance(reply, list) else (200, reply)
        self.answer(status, [(value if isinstance(value, str) else json.dumps(value)).encode()])

    def read_body(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.note({"path": self.path, **body})
        self.die_if_due(self.path + json.dumps(body))
        return body

    def do_POST(self):
        body, spec = self.read_body(), self.server.spec
        if self.path.endswith("/tokenize"):
            tokens = [7] * count(body.get("prompt") or body["content"])
            self.answer(200, [json.dumps({"tokens": tokens}).encode()])
        elif body.get("raw") or self.path == "/api/chat":
            self.answer(200, ollama_stream(body, spec))
        elif body.get("stream"):
            self.answer(200, completions_stream(body, spec))
        else:
            self.do_GET()


class Server(ThreadingHTTPServer):
    def __init__(self, spec, folder, port=0, handler=Handler):
        super().__init__(("127.0.0.1", port), handler)
        self.spec, self.folder = spec, folder
        self.url = f"http://127.0.0.1:{self.server_port}"

    def note(self, entry):
        with (self.folder / "seen.jsonl").open("a") as file:
            print(json.dumps(entry), file=file)


@contextlib.contextmanager
def serving(spec, folder, handler=Handler):
    with Server(spec, folder, handler=handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.url
        server.shutdown()


def seen(folder):
    """The launch, with its "argv" and "env", and then each POST."""
    return [json.loads(line) for line in (folder / "seen.jsonl").read_text().splitlines()]


def install(spec, folder, module="stand_in"):
    """A program that serves the spec."""
    (folder / "spec.json").write_text(json.dumps(spec))
    program = folder / "engine"
    program.write_text(
        f"#!{sys.executable}\nimport sys\nsys.path.append({str(Path(__file__).parent)!r})\n"
        f"import {module}\n{module}.main()\n"
    )
    program.chmod(0o755)
    return program


def main(handler=Handler):
    folder = Path(sys.argv[0]).parent
    spec = json.loads((folder / "spec.json").read_text())
    print(spec.get("log", ""), flush=True)
    if "exit" in spec:
        sys.exit(spec["exit"])
    if "--port" in sys.argv:
        port = sys.argv[sys.argv.index("--port") + 1]
    else:
        port = os.environ["OLLAMA_HOST"].rpartition(":")[2]
    server = Server(spec, folder, int(port), handler)
    names = ("OLLAMA_", "LLAMA_", "VLLM_", "SGLANG_", "GLOO_", "TOKCAL_API")
    env = {name: value for name, value in os.environ.items() if name.startswith(names)}
    server.note({"argv": " ".join(sys.argv[1:]), "env": env})
    server.serve_forever()
