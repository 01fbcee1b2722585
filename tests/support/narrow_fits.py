"""Questions that only just fit, and what llama-server itself would put on each card for them."""

import json
import random
import re
import subprocess
from pathlib import Path

from campaigns import reserved_port

MIB = 2**20
MODELS = {
    "dense": ["llama-3.1-8b", "qwen3-14b", "qwen3-32b", "llama-3.3-70b", "phi-4", "qwen3-4b"],
    "moe": ["qwen3-30b-a3b", "gpt-oss-20b", "gpt-oss-120b", "glm-4.7-flash", "mixtral-8x7b"],
    "hybrid": ["qwen3.5-9b", "qwen3.5-27b", "qwen3.5-35b-a3b", "qwen3-next-80b-a3b", "qwen3.8-27b"],
    "vision": ["gemma-3-12b", "gemma-3-27b", "qwen3-vl-8b", "mistral-small-3.2-24b"],
}
QUANTS = ["Q4_K_M", "Q4_K_M", "Q3_K_M", "Q5_K_M", "Q6_K", "Q8_0", "Q4_0"]
CARDS = ["RTX 2060 6GB", "RTX 3070", "RTX 3060 12GB", "RTX 5080", "RTX 3090", "L4", "RTX 5090"]
CACHES = ["f16", "f16", "q8_0", "q4_0"]
MORE = [[], [], [], ["--parallel", 2], ["--parallel", 4], ["--ubatch", 2048]]
STEP = 256
# Narrow: the tightest card has less than this share of its memory to spare.
NARROW = 0.05


class Asker:
    """Asks by a catalogue's name or by a file without weights, which it keeps in the folder."""

    def __init__(self, tokcal, folder):
        self.tokcal, self.folder = tokcal, folder

    def file(self, model, quant):
        path = self.folder / f"{Path(model).name}-{quant}.gguf"
        if not path.exists():
            writer = Path(self.tokcal.path).parent / "tests/sparse_model"
            subprocess.run([writer, model, quant, path], check=True, env=self.tokcal.env)
        return path

    def answer(self, words, context):
        """None unless it is said to run, with no guess in the verdict."""
        reply = self.tokcal("predict", *words, "--context", context, "--json", code=None)
        if reply.returncode == 2 and "llama.cpp" in reply.stderr:  # refuses these settings
            return None
        assert reply.returncode == 0, reply.stderr
        answer = json.loads(reply.stdout)
        return answer if answer["command"] and answer["verdict"] != "unknown" else None

    def longest(self, words, most):
        """The answer for the longest context that fits, if memory is what limits it."""
        best = self.answer(words, 8 * STEP)
        if not best or self.answer(words, most):
            return None
        fitting, failing = 8, most // STEP
        while failing - fitting > 1 + fitting // 200:
            middle = (fitting + failing) // 2
            answer = self.answer(words, middle * STEP)
            fitting, failing, best = (
                (middle, failing, answer) if answer else (fitting, middle, best)
            )
        return best

    def draw(self, number):
        """The question with this number, as its words, its file and its answer. Each run of 64 has
        every kind of model on one to four cards, by name and by file, with RAM and without."""
        kind = list(MODELS)[number % 4]
        count = 1 + (number + number // 4) % 4
        by_file, has_ram = (number // 16 + number // 2) % 2, (number // 32 + number // 4) % 2
        rng = random.Random(number)
        while True:
            model, quant = rng.choice(MODELS[kind]), rng.choice(QUANTS)
            quant = "MXFP4_MOE" if model.startswith("gpt-oss") else quant
            sizes = CARDS[: rng.randint(2, len(CARDS))]
            cards = rng.choices(sizes, k=count) if rng.random() < 0.5 else [sizes[-1]] * count
            words = [self.file(model, quant)] if by_file else [model, "--quant", quant]
            words += ["--device", " + ".join(cards), "--cache-type", rng.choice(CACHES)]
            words += ["--backend", rng.choice(["cuda", "vulkan"])]
            words += [*rng.choice(MORE), "--prompt", 512]
            if kind == "vision" and by_file:
                words += ["--projector", "0.85GB"]
            most = 32768 if model.startswith(("mixtral", "qwen3-14", "qwen3-3")) else 131072
            most = 16384 if model == "phi-4" else most
            if has_ram:
                words += ["--ram", 256]
                answer = self.answer(words, min(most, rng.choice([4096, 16384, 32768, 65536])))
            else:
                answer = self.longest(words, most)
            if answer and bool(answer["ram_share"]) == has_ram and spare(answer) < NARROW:
                return words, self.file(model, quant), answer


def spare(answer):
    return min(1 - card["need_bytes"] / card["usable_bytes"] for card in answer["devices"])


def flags_of(answer):
    """The printed command without its program and its model."""
    command = answer["command"]
    return command[command.index("-c") :]


def remote(answer, servers):
    return ["--rpc", ",".join(servers.split(",")[: len(answer["devices"])])]


def with_projector(answer, sizes):
    """The files have no projector, so the first card is charged the one that the answer counts."""
    assert len(sizes) == len(answer["devices"])
    return [sizes[0] * MIB + answer["projector_bytes"], *(size * MIB for size in sizes[1:])]


def allocated(answer, path, servers):
    """The bytes on each card in the trial load with which llama-server starts."""
    log = ""
    with reserved_port() as port:
        command = ["llama-server", *remote(answer, servers), "-m", path, *flags_of(answer)]
        command += ["-lv", "4", "--host", "127.0.0.1", "--port", str(port)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            for line in server.stderr:
                log += line
                if "|   - Host" in line:
                    break
            server.kill()
    assert "|   - Host" in log, log[-2000:]
    return with_projector(answer, list(map(int, re.findall(r"\|   - RPC\d.*?\( *(\d+) = ", log))))
