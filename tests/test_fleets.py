"""The launchers, against an ssh server and a one-node Slurm that the tests start on loopback.

They need Debian's openssh-server, parallel, rsync, slurmctld, slurmd, slurm-client and munge.
"""

import contextlib
import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from campaigns import listens, processes_with, read_runs, read_table, wait_for

pytestmark = pytest.mark.slow
PATH = os.environ["PATH"] + ":/usr/sbin"
CELLS, RUNS = 4, 3


def find(*programs):
    paths = [shutil.which(program, path=PATH) for program in programs]
    if not all(paths):
        pytest.skip(f"needs {', '.join(programs)}")
    return paths


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def daemon(*command, env=None):
    with subprocess.Popen(command, env=env) as process:
        try:
            yield process
        finally:
            process.terminate()


def call(*command, env, code=0, cwd=None):
    result = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert result.returncode == code, result.stdout + result.stderr
    return result


@pytest.fixture
def campaign(tmp_path, tiny):
    [bench] = find("llama-bench")
    settings = {
        "runs": RUNS,
        "warmup": 0,
        "no_pause": True,
        "threads": 1,
        "bandwidth": 50,
        "tracks": ["prefill-1k"],
        "engines": [{"name": "llama-bench", "program": bench}],
        "models": [{"path": str(tiny), "name": f"tiny-{i}"} for i in range(CELLS)],
    }
    path = tmp_path / "my campaign.yaml"
    path.write_text(json.dumps(settings))
    return path


@pytest.fixture
def watched(tokcal, tmp_path):
    """tokcal, noting when it starts and ends. It is killed after its first cell, once, if its
    arguments hold the word in the file `doomed`."""
    path = tmp_path / "tokcal"
    path.write_text(f"""#!/bin/bash
        cd {tmp_path}
        echo start >>turns
        trap 'echo end >>turns' EXIT
        if [[ -e doomed && $* == *"$(<doomed)"* ]]; then
            rm doomed
            {tokcal.path} "$@" 2>progress &
            until grep -qs 'run 2' progress || ! kill -0 $!; do sleep 0.01; done
            kill -KILL $!
            exit 1
        fi
        {tokcal.path} "$@"
    """)
    path.chmod(0o755)
    return path


def merge(tokcal, out):
    result = json.loads(tokcal("compare", out, "--out", out.parent / "csv", "--json").stdout)
    rows = [row for file in result["files"] for row in read_table(Path(file["file"]))]
    return result["missing"], sorted((int(row["cell"]), int(row["run"])) for row in rows)


EVERY_RUN = [(cell + 1, run + 1) for cell in range(CELLS) for run in range(RUNS)]


@pytest.fixture
def ssh(tmp_path, watched):
    """The launcher's environment. The hosts are alpha and beta; nothing listens for down."""
    sshd, *_ = find("sshd", "parallel", "rsync")
    for name in "host", "user":
        call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name, env=None)
    port = free_port()
    (tmp_path / "known").write_text("fleet " + (tmp_path / "host.pub").read_text())
    (tmp_path / "ssh_config").write_text(f"""
        Host down
        Port {free_port()}
        Host *
        HostName 127.0.0.1
        Port {port}
        HostKeyAlias fleet
        IdentityFile {tmp_path}/user
        IdentitiesOnly yes
        UserKnownHostsFile {tmp_path}/known
    """)
    (tmp_path / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {tmp_path}/host
        AuthorizedKeysFile {tmp_path}/user.pub
        AuthenticationMethods publickey
        StrictModes no
        PidFile none
    """)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    with daemon(sshd, "-D", "-e", "-f", tmp_path / "sshd_config"):
        wait_for(lambda: listens(port))
        yield {
            "PATH": PATH,
            "HOME": str(tmp_path),
            "SSH": f"ssh -F {tmp_path}/ssh_config",
            "TOKCAL": str(watched),
            "TOKCAL_FLEET_DIR": str(tmp_path / "hosts"),
        }


def test_shards_over_ssh(tokcal, root, campaign, ssh, tmp_path):
    launcher, out = root / "scripts/ssh.sh", tmp_path / "the results"
    (tmp_path / "doomed").write_text("beta")
    failed = call(launcher, "--split", campaign, out, "alpha", "beta", env=ssh, code=1)
    assert failed.stderr.endswith(" beta\n")
    assert merge(tokcal, out)[0] == [f"{out}/beta: 1 of 2 cells are not finished"]
    before = {host: read_runs(out / host) for host in ("alpha", "beta")}

    assert "no shard" in call(launcher, campaign, out, "down", env=ssh, code=2).stderr
    call(launcher, campaign, out, "beta", env=ssh)
    assert merge(tokcal, out) == ([], EVERY_RUN)
    assert read_runs(out / "alpha") == before["alpha"]
    assert read_runs(out / "beta")[: len(before["beta"])] == before["beta"]
    # Both hosts are this machine, so they took turns.
    assert (tmp_path / "turns").read_text().split() == ["start", "end"] * 3


def test_every_host_runs_it_all_and_one_is_down(tokcal, root, campaign, ssh, tmp_path):
    hosts, out = ["alpha", f"{getpass.getuser()}@beta", "down"], tmp_path / "out"
    failed = call(root / "scripts/ssh.sh", campaign, out, *hosts, env=ssh, code=1)
    assert failed.stderr.endswith(f"{out} down\n")
    rows = json.loads(tokcal("compare", out, "--by=device", "--json").stdout)["comparisons"]
    assert [(row["baseline"], row["candidate"]) for row in rows] == [("alpha", "beta")] * CELLS


def test_stopping_the_launcher_stops_the_host(tokcal, root, campaign, ssh, tmp_path):
    campaign.write_text(json.dumps({**json.loads(campaign.read_text()), "runs": 10000}))
    command = [root / "scripts/ssh.sh", campaign, tmp_path / "out", "alpha"]
    env = {**ssh, "TOKCAL": tokcal.path}
    with subprocess.Popen(command, env=env, start_new_session=True) as launcher:
        try:
            wait_for(lambda: list(tmp_path.glob("hosts/*/alpha/results/logs/*")))
        finally:
            os.killpg(launcher.pid, signal.SIGINT)
    wait_for(lambda: not processes_with(str(tmp_path / "hosts")))


@pytest.fixture
def slurm(watched):
    munged, slurmctld, slurmd, _ = find("munged", "slurmctld", "slurmd", "sbatch")
    if os.geteuid():
        pytest.skip("slurmd needs root")
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("Slurm listens on the host name's address, which is not loopback here")
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # a short socket path
        home.chmod(0o755)
        (home / "key").touch(0o600)
        (home / "key").write_bytes(os.urandom(128))
        (home / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost={socket.gethostname().split(".")[0]}(127.0.0.1)
            SlurmctldPort={free_port()}
            SlurmdPort={free_port()}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            AuthInfo=socket={home}/munge
            StateSaveLocation={home}/state
            SlurmdSpoolDir={home}/spool
            SlurmctldPidFile={home}/slurmctld.pid
            SlurmdPidFile={home}/slurmd.pid
            ProctrackType=proctrack/linuxproc
            SelectType=select/cons_tres
            MailProg=/bin/true
            NodeName=node1 NodeAddr=127.0.0.1 NodeHostname=localhost CPUs={os.cpu_count()}
            PartitionName=all Nodes=node1 Default=YES
        """)
        env = {"PATH": PATH, "SLURM_CONF": str(home / "slurm.conf"), "TOKCAL": str(watched)}
        files = [f"--{kind}-file={home}/{kind}" for kind in ("key", "pid", "seed")]
        stack.enter_context(daemon(munged, "--foreground", f"--socket={home}/munge", *files))
        wait_for((home / "munge").exists)
        stack.enter_context(daemon(slurmctld, "-D", env=env))
        stack.enter_context(daemon(slurmd, "-D", "-N", "node1", env=env))
        wait_for(lambda: call("sinfo", "-h", "-o", "%t", env=env).stdout == "idle\n")
        yield env


def test_a_slurm_array(tokcal, root, campaign, slurm, tmp_path):
    out = tmp_path / "out"

    def submit(option, *arguments, code=0):
        script = root / "scripts/slurm.sh"
        call("sbatch", "--wait", option, script, *arguments, env=slurm, code=code, cwd=tmp_path)

    (tmp_path / "doomed").write_text("2/2")
    submit("--array=1-2", campaign, out, "2", code=1)
    assert merge(tokcal, out)[0] == [f"{out}/shard-2: 1 of 2 cells are not finished"]
    submit("--array=2", campaign, out, "2")
    assert merge(tokcal, out) == ([], EVERY_RUN)
    assert (tmp_path / "turns").read_text().split() == ["start", "end"] * 3

    submit("--nodelist=node1", campaign, tmp_path / "whole")
    assert [run["machine"] for run in read_runs(tmp_path / "whole/node1")] == ["node1"] * 12
