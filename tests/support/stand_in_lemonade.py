"""Does what Lemonade's source does: starts a real llama-server, and passes requests on to it."""

import json
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import stand_in
from campaigns import reserved_port

RESERVED = {"-m", "--model", "--port", "-c", "--ctx-size", "-ngl", "--jinja", "--device"}
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def is_ready(url):
    try:
        return OPENER.open(f"{url}/health").status == 200
    except OSError:
        return False


class Handler(stand_in.Handler):
    def load(self, body):
        config = json.loads(Path(sys.argv[1], "config.json").read_text())
        name = body["model_name"].removeprefix("extra.")
        model = min(Path(config["extra_models_dir"], name).glob("*.gguf"))
        words = body["llamacpp_args"].split()
        assert not RESERVED.intersection(words)
        with reserved_port() as port:
            own = ["-m", model, "--ctx-size", body["ctx_size"], "--port", port, "--jinja"]
            child = subprocess.Popen(["llama-server", *map(str, own), *words])
            self.server.backend = f"http://127.0.0.1:{port}"
            while not is_ready(self.server.backend):
                assert child.poll() is None
                time.sleep(0.02)
        entry = {"model_name": name, "checkpoint": str(model.parent), "device": "cpu"}
        entry |= {"recipe": "llamacpp", "recipe_options": {"ctx_size": body["ctx_size"]}}
        self.server.spec["replies"]["/v1/health"]["all_models_loaded"] = [entry]
        self.answer(200, [b'{"status": "success"}'])

    def do_POST(self):
        body = self.read_body()
        if self.path == "/v1/load":
            self.load(body)
            return
        url = self.server.backend + self.path.replace("/v1/tokenize", "/tokenize")
        self.answer(200, OPENER.open(url, json.dumps(body).encode()))


def main():
    stand_in.main(Handler)
