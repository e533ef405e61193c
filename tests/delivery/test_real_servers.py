"""A real sshd and a real TLS server, which each test starts on loopback."""

import getpass
import os
import socket
import ssl
import subprocess
from pathlib import Path

import pytest

from tests.support.fake_github.serving import served
from tests.support.hosted import Hosted
from tests.support.lfs import TRACKED, oid, pointer
from tests.support.repos import lines

pytestmark = pytest.mark.slow


@pytest.fixture(params=["with filters", "as installed"])
def sshd(request, world, tmp_path, program, monkeypatch):
    """The start of its URLs. As installed, git serves no partial clone, and sshd drops its request for protocol 2."""
    filters = request.param == "with filters"
    for repo in (world.up, world.mono):
        repo.git("config", "uploadpack.allowFilter", str(filters))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
    for key in ("host", "user"):
        subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = [
        f"ListenAddress 127.0.0.1:{port}",
        f"HostKey {tmp_path}/host",
        f"AuthorizedKeysFile {tmp_path}/user.pub",
        f"SetEnv HOME={tmp_path}/home GIT_CONFIG_NOSYSTEM=1",
        *("AuthenticationMethods publickey", "StrictModes no", "PidFile none", "PermitUserRC no", "LogLevel INFO"),
        *["AcceptEnv GIT_PROTOCOL"] * filters,
    ]
    (tmp_path / "sshd_config").write_text("\n".join(settings) + "\n")
    (tmp_path / "known_hosts").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "ssh_config").write_text(
        f"IdentityFile {tmp_path}/user\nIdentitiesOnly yes\nUserKnownHostsFile {tmp_path}/known_hosts\n"
        "BatchMode yes\nKexAlgorithms curve25519-sha256\n"
    )
    monkeypatch.setenv("GIT_SSH_COMMAND", f"{program('ssh')} -F {tmp_path}/ssh_config")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # As root it needs this, which only its service makes.
    command = [program("sshd"), "-D", "-e", "-f", tmp_path / "sshd_config"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert "Server listening" in server.stderr.readline()
            yield f"ssh://{getpass.getuser()}@127.0.0.1:{port}"
        finally:
            server.terminate()


def test_sync_works_over_ssh_and_refuses_an_unknown_host_key(world, sshd):
    world.configure(upstream=f"{sshd}{world.up.path}", destination={"url": f"{sshd}{world.mono.path}"})
    world.up.commit({"a": lines()})
    world.sync()
    world.mono.commit({"lib/a": lines(l1="ours")})
    world.up.commit({"a": lines(l20="theirs")})
    world.sync()
    assert world.lib() == {"a": lines(l1="ours", l20="theirs")}
    (world.root / "known_hosts").write_text("")
    assert "Host key verification failed" in world.sync(code=3).err


def test_sync_works_over_https_with_a_token_and_lfs_and_refuses_an_unknown_certificate(tmp_path, program, monkeypatch):
    program("git-lfs")
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=example.com"
    names = "subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-addext", names, "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with served(tmp_path / "github", tls) as hub:
        for name, value in hub.env.items():
            monkeypatch.setenv(name, value)
        hosted = Hosted(tmp_path, hub)
        hosted.upstream.private = hosted.monorepo.private = True
        hosted.upstream.lfs_objects[oid("large")] = b"large"
        hosted.upstream.open_pull({**TRACKED, "a.bin": pointer("large")}).merge("squash")
        assert "certificate" in hosted.sync(code=3).err

        monkeypatch.setenv("GIT_SSL_CAINFO", str(certificate))
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        hosted.sync()

        assert hosted.mono.rev("main:lib") == hosted.up.rev("main^{tree}")
        assert hosted.monorepo.lfs_objects == {oid("large"): b"large"}
        assert hub.calls
