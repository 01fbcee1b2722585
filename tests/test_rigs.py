"""Unlike cards and their split in logs, records, comparisons and fits."""

import json

import pytest
from campaigns import ONCE, read_runs
from devices import as_cards, remote_devices
from logs import BANNER, FOOTER, LOG, RESULT, TABLE, importer, pick, with_column
from stores import Store, on, question, run_folder

RIG = "rtx-3090 + rtx-3060"
SECOND = "  Device 1: NVIDIA GeForce RTX 3060, compute capability 8.6, VMM: yes\n"
UNLIKE = BANNER + SECOND + TABLE + FOOTER
BOTH = "NVIDIA GeForce RTX 3090, NVIDIA GeForce RTX 3060"
LOAD = "srv    load_model: loading model 'Qwen3-8B-Q4_K_M.gguf'\n"
LISTED = """I   - CUDA0   : NVIDIA GeForce RTX 3090 (24124 MiB, 23800 MiB free)
I   - CUDA1   : NVIDIA GeForce RTX 3060 (11909 MiB, 11800 MiB free)
I   - CPU     : AMD Ryzen 5 5600X 6-Core Processor (32694 MiB, 25000 MiB free)
"""
USED = """I using device CUDA1 (NVIDIA GeForce RTX 3060) (0000:02:00.0) - 11800 MiB free
I using device CUDA0 (NVIDIA GeForce RTX 3090) (0000:01:00.0) - 23800 MiB free
I load_tensors: offloaded 37/37 layers to GPU
I load_tensors:        CUDA0 model buffer size =  3000.00 MiB
I load_tensors:        CUDA1 model buffer size =  1455.00 MiB
"""
BY_TENSORS = """I devices: creating a Meta device for tensor parallelism from 2 devices:
I devices: - device 0: CUDA0 (NVIDIA GeForce RTX 3090)
I devices: - device 1: CUDA1 (NVIDIA GeForce RTX 3060)
I devices: using device Meta() (Meta()) (unknown id) - 35600 MiB free
"""
REQUEST = """slot print_timing: id  0 | task 0 |
prompt eval time =    1000.00 ms /  1000 tokens
       eval time =    5000.00 ms /   201 tokens
slot      release: id  0 | task 0 | stop processing: n_tokens = 1200, truncated = 0
"""


def result(**changes):
    return json.dumps(RESULT | changes) + "\n"


def rig(device=RIG, n_gpus="2", tensor_split="", flag="", **more):
    return {"device": device, "n_gpus": n_gpus, "tensor_split": tensor_split, "flag": flag} | more


REMOTE = rig("", "", flag="remote_device")
LOGS = [
    (UNLIKE, rig()),
    (with_column("ts", "3.00/1.00", UNLIKE), rig(tensor_split="3,1", settings="")),
    (with_column("ts", "0.00/1.00", UNLIKE), rig("rtx-3060", "1")),
    (with_column("dev", "CUDA1/CUDA0", UNLIKE), rig("rtx-3060 + rtx-3090")),
    (with_column("dev", "CUDA0/Vulkan1", UNLIKE), {"flag": "backend_unclear"}),
    (UNLIKE.replace("3060", "3090"), rig("rtx-3090")),
    (UNLIKE.replace("3.56 GiB", "40.00 GiB"), rig(flag="exceeds_vram")),
    (UNLIKE.replace("3.56 GiB", "30.00 GiB"), rig()),
    (result(gpu_info=BOTH), rig()),
    (
        result(gpu_info=f"{BOTH}, Tesla P40", tensor_split="2.00/0.00/1.50"),
        rig("rtx-3090 + tesla-p40", tensor_split="2,1.5"),
    ),
    (
        result(gpu_info=BOTH, devices="CUDA1/CUDA0", tensor_split="1.00/0.00"),
        rig("rtx-3060", "1"),
    ),
    (LISTED + LOAD + USED + REQUEST, rig("rtx-3060 + rtx-3090", tensor_split="1455,3000")),
    (
        LISTED + LOAD + USED.replace("3000", "0").replace("1455", "4455") + REQUEST,
        rig("rtx-3060", "1"),
    ),
    (LISTED + LOAD + USED + REQUEST + LOAD + BY_TENSORS + REQUEST, rig(split_mode="tensor")),
    (LISTED + LOAD + REQUEST, rig(flag="cards_unclear")),
    (LOAD + USED.replace("CUDA1", "Vulkan1") + REQUEST, {"flag": "backend_unclear"}),
    (
        LISTED.split("\n")[0] + "\nfitting params to device memory ...\n" + LOAD + REQUEST,
        rig("rtx-3090", "1", flag="offload_unclear", backend="cuda"),
    ),
    (result(backends="RPC", gpu_info="10.0.0.2:50052, 10.0.0.3:50052"), REMOTE | {"backend": ""}),
    (result(backends="CUDA,RPC", gpu_info="NVIDIA GeForce RTX 3090, box:50052"), REMOTE),
    (result(backends="CUDA,RPC"), rig("rtx-3090", "1")),
    (with_column("ts", "1.00/1.00").replace("| CUDA", "| CUDA,RPC"), REMOTE),
    (LOG.replace("| CUDA", "| CUDA,RPC").replace("9000", "11669"), {"flag": "remote_device"}),
]


@pytest.fixture
def read(tokcal, tmp_path):
    return importer(tokcal, tmp_path)


@pytest.fixture
def store(tokcal, tmp_path):
    return Store(tokcal, tmp_path)


def test_a_log_gives_its_cards_in_the_engines_order(read):
    for log, expected in LOGS:
        assert pick(read(log)[-1], expected) == expected, log


def test_a_given_device_must_be_the_whole_rig(read):
    for name in ["rtx-3090", "2x 3090", "3060 + 3090", "3090 + 3060 + 3060"]:
        assert read(UNLIKE, "--device", name)[0]["flag"] == "device_conflict", name
    for log in [UNLIKE, TABLE, LISTED + LOAD + REQUEST]:
        assert pick(read(log, "--device", "3090 + RTX 3060")[0], rig()) == rig()


def test_a_fit_of_a_rig_answers_for_that_rig_alone(store):
    models = ["llama-3.2-3b", "llama-3.1-8b", "phi-4"]
    asked = [question(RIG, model) for model in models]
    others = [question(), question(n_gpus=2), question("rtx-3060"), question("3060 + 3090")]
    before, typical = store.rates(others), store.rates(asked)
    unfitted = store.ask(RIG, "phi-4")
    assert before[2] < typical[1] < before[0]
    store.fit_rows(store.measured(asked, 0.8), "--machine", "box")
    assert "\nrtx-3090  " not in store.report and f"\n{RIG}  box " in store.report
    assert store.rates(others) == pytest.approx(before, rel=1e-6)
    expected = pytest.approx([0.8 * tps for tps in typical], rel=0.04)
    assert store.rates(on("box", asked)) == expected
    assert store.rates(asked) == expected

    named, its = store.ask("3090+3060", "phi-4"), store.ask_machine("box", "phi-4")
    assert [card["device"] for card in its["devices"]] == RIG.split(" + ")
    assert (named["machine"], named["predicted_tps"]) == ("box", its["predicted_tps"])
    assert its["predicted_tps"] == pytest.approx(0.8 * unfitted["predicted_tps"], rel=0.05)

    kept = store.evidence()[0]
    assert (kept["device"], kept["n_gpus"], kept["status"]) == (RIG, "2", "fitted")
    assert [card["memory_gb"] for card in json.loads(kept["cards"])] == [24, 12]
    store.fit_rows([question("rtx-4070", tps=85)], name="later.csv")
    assert store.rates(on("box", asked)) == expected


def test_a_machine_of_a_chip_without_its_cores_answers_to_that_name(store):
    store.fit_rows([question("m1-max", backend="metal", tps=35)], "--machine", "mac")
    answer = store.ask("m1-max", "llama-3.1-8b", "--machine", "mac")
    assert answer["predicted_tps"] == store.ask_machine("mac", "llama-3.1-8b")["predicted_tps"]


def test_cards_that_cannot_be_told_are_not_fitted(store):
    rows = [question(tps=120), question(RIG, tps=80, n_gpus=3)]
    rows += [question("rtx-3090 + some other card", tps=80, n_gpus=2)]
    store.fit_rows([*rows, question("rtx-3090+gpu-new", tps=80, n_gpus=2)])
    assert [row["device"] for row in store.evidence()] == ["rtx-3090", "rtx-3090 + gpu-new"]
    assert "n_gpus is not the number" in store.report and "cannot be told" in store.report


def test_a_split_among_the_other_settings_is_the_same_measurement(store):
    row = question(n_gpus=2, tps=110)
    store.fit_rows([row | {"settings": "main_gpu=1 tensor_split=3.00/1.00 use_mmap=0"}])
    store.fit_rows([row | {"settings": "main_gpu=1 use_mmap=0", "tensor_split": "3/1"}])
    assert [(r["tensor_split"], r["settings"]) for r in store.evidence()] == [
        ("3,1", "main_gpu=1 use_mmap=0")
    ]


def test_records_of_unlike_cards_are_compared_as_neither_card(tokcal, tmp_path):
    def runs(name, device, n_gpus=2, **changes):
        changes |= {"device": device, "device_name": device, "n_gpus": n_gpus, "machine": "box"}
        same = {"engine": "llama-server", "protocol_hash": "1", "model_sha256": "ab" * 32}
        return run_folder(tmp_path / name, 100, **same, **{"engine_version": "b1"} | changes)

    released, one = runs("old", "rtx-3090+rtx-3060"), runs("one", "rtx-3090", 1)
    tokcal("compare", released, runs("new", RIG, engine_version="b2"), "--by", "build")
    tokcal("compare", released, one, "--by", "gpus")
    for name, differs in [("rtx-3090", "device"), (RIG, "tensor_split")]:
        other = runs(differs, name, engine_version="b2", tensor_split="3,1")
        assert differs in tokcal("compare", released, other, "--by", "build", code=1).stderr


def test_a_split_needs_a_share_for_each_gpu(tokcal, tiny):
    for split in ["3", "3,x", "0/0", "1,-1"]:
        options = ("--engine", "llama-bench", "--model", tiny, "--tensor-split", split)
        assert "is no split" in tokcal("run", *options, "--dry-run", code=2).stderr


def test_a_run_on_unlike_cards(tokcal, tmp_path, store):
    model = tmp_path / "model.gguf"
    tokcal("synth", "tiny", "--layers", 5, "--quant", "F16", "--out", model)
    (tmp_path / "p.yaml").write_text(
        "{name: b, version: 1, retries: 20, tracks: [{id: pp, test: pp, input: 64, output: 2}]}"
    )
    with remote_devices(2) as servers:
        program = as_cards(tmp_path, servers, *BOTH.split(", "))
        options = ("--engine", "llama-bench", "--program", program, "--model", model, *ONCE)
        options += ("--protocol", tmp_path / "p.yaml", "--threads", 1, "--device", "3090+3060")
        splits = ("--tensor-split", "1,1", "--tensor-split", "1/3", "--tensor-split", "0,1")
        tokcal("run", *options, *splits, "--out", tmp_path / "out")
    runs = {run["sweep"]: run for run in read_runs(tmp_path / "out")}
    more, less, alone = (runs[f"tensor_split={split}"] for split in ["1,1", "1,3", "0,1"])
    assert (more["device"], more["n_gpus"], more["tensor_split"]) == (RIG, 2, "1,1")
    assert more["status"] == less["status"] == "ok"
    assert [card["device"] for card in json.loads(more["cards"])] == RIG.split(" + ")
    first = [int(run["weights_placement"].split()[0].split("=")[1]) for run in (more, less)]
    assert first[0] > first[1]
    assert (alone["device"], alone["n_gpus"], alone["tensor_split"]) == ("rtx-3060", 1, None)
    assert alone["reason"] == f"the model ran on rtx-3060, not on {RIG}"

    compared = tokcal("compare", tmp_path / "out", "--by", "tensor_split").stdout
    assert "tensor_split=1,1" in compared and "tensor_split=1,3" in compared
    calm = {"other_load": 0, "stalled_s": 0}
    (tmp_path / "runs.jsonl").write_text("".join(json.dumps(r | calm) + "\n" for r in (more, less)))
    store.fit(tmp_path / "runs.jsonl", "--insist")
    assert {(r["device"], r["tensor_split"]) for r in store.evidence()} == {
        (RIG, "1,1"),
        (RIG, "1,3"),
    }
