"""A small real model in the engines that `scripts/engines.sh test` installs."""

import pytest
import yaml
from campaigns import measured, processes_with, read_runs

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["vllm", "sglang", "mlx"])
@pytest.mark.parametrize("parallel", [1, 4])
def test_a_generation_is_measured(tokcal, root, tmp_path, name, parallel):
    example = yaml.safe_load((root / "configs/campaigns/engines-small.yaml").read_text())
    [engine] = [e for e in example["engines"] if name == (e if isinstance(e, str) else e["name"])]
    tracks = [{"id": "short", "test": "tg", "input": 128, "output": 32}]
    (tmp_path / "short.yaml").write_text(yaml.dump({"name": "s", "version": 1, "tracks": tracks}))
    campaign = {"protocol": "short.yaml", "runs": 1, "no_pause": True, "threads": 1}
    campaign |= {"parallel": parallel, "context": 8192}
    campaign |= {"engines": [engine], "models": [str(root / ".deps/SmolLM2-135M-Instruct")]}
    (tmp_path / "campaign.yaml").write_text(yaml.dump(campaign))
    env = {"TEST_MARK": str(tmp_path)}
    tokcal("run", tmp_path / "campaign.yaml", "--out", tmp_path / "out", env=env, timeout=1200)
    [run] = measured(read_runs(tmp_path / "out"))
    assert run["input_tokens"] == pytest.approx(128, abs=16 * (name == "mlx"))
    assert (run["output_tokens"], run["cached_tokens"], run["context"]) == (32, 0, 8192)
    assert (run["backend"], run["full_offload"]) == ("cpu", True)
    assert run["engine_version"]
    assert len(run["nonce"].split()) == run["n_parallel"] == parallel
    assert not processes_with(tmp_path, "environ")


@pytest.mark.parametrize("name", ["vllm", "sglang", "mlx"])
def test_a_turn_is_measured(tokcal, root, tmp_path, name):
    example = yaml.safe_load((root / "configs/campaigns/engines-small.yaml").read_text())
    [engine] = [e for e in example["engines"] if name == (e if isinstance(e, str) else e["name"])]
    campaign = {"tracks": ["prefill-64@256"], "runs": 1, "no_pause": True, "threads": 1}
    campaign |= {"context": 1024, "timeout": "5min", "engines": [engine]}
    campaign |= {"models": [str(root / ".deps/SmolLM2-135M-Instruct")]}
    (tmp_path / "campaign.yaml").write_text(yaml.dump(campaign))
    tokcal("run", tmp_path / "campaign.yaml", "--out", tmp_path / "out", timeout=1200)
    [run] = measured(read_runs(tmp_path / "out"))
    assert run["cached_tokens"] == pytest.approx(256, abs=16 * (name == "mlx"))
    assert run["input_tokens"] - run["cached_tokens"] == pytest.approx(64, abs=2 * (name == "mlx"))
    assert run["load_s"] > 0
