"""Records with known rates, for tokcal compare and the plots."""

RUN = {
    "schema": 1,
    "time": "2027-01-02T05:00:00Z",
    "machine": "box",
    "device": "rtx-3090",
    "os": "Debian 12",
    "engine": "llama-server",
    "engine_version": "b9222-aaa",
    "build": 9222,
    "build_commit": "aaa",
    "backend": "cuda",
    "n_gpus": 1,
    "full_offload": True,
    "model": "qwen",
    "quant": "Q4_K_M",
    "model_format": "gguf",
    "model_sha256": "ab" * 32,
    "n_layers": 36,
    "hidden": 4096,
    "vocab": 151936,
    "n_heads": 32,
    "n_kv_heads": 8,
    "track": "gen-512",
    "test": "tg",
    "n_tokens": 512,
    "protocol": "reference-1",
    "protocol_hash": "1111",
    "context": 4096,
    "n_threads": 8,
    "n_batch": 512,
    "flash_attn": True,
    "status": "ok",
    "warmup": False,
}
RATES = (100, 101, 99, 100.5, 99.5)
NEW = {"engine_version": "b9300-bbb", "build": 9300, "build_commit": "bbb"}


def cell(factor=1, rates=RATES, **changes):
    base = {**RUN, "label": changes.get("engine", RUN["engine"]), **changes}
    return [{**base, "run": i + 1, "gen_tps": rate * factor} for i, rate in enumerate(rates)]


def drafted(factor, length, content="code", forced=None, **changes):
    """A cell of a sweep of speculation. A length of 0 is the plain set-up."""
    asked = {"speculation": "mtp" if length else "none", "draft_max": length or None}
    asked |= {"content": content, "acceptance": forced}
    sweep = " ".join(f"{key}={value}" for key, value in asked.items() if value)
    run = asked | {"sweep": sweep, "label": f"llama-server {sweep}"}
    if length:
        run |= {"draft_tokens": 200, "draft_accepted": 200 * (forced or 0.8)}
        run |= {"step_ms": 12 + 2 * length, "acceptance_forced": bool(forced)}
    return cell(factor, **run | changes)


def draft_sweep():
    speedups = {"code": (1, 1.4, 1.6, 1.8), "prose": (1, 1.2, 1.1, 0.8)}
    return [
        drafted(speedup * plain, length, content)
        for content, plain in [("code", 1), ("prose", 0.9)]
        for length, speedup in zip((0, 1, 2, 4), speedups[content], strict=True)
    ]
