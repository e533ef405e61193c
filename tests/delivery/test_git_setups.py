"""The user's git settings, ssh commands, partial clones and object formats."""

from tests.support.repos import Repo, World, hook, lines


def test_the_users_git_settings_change_no_result(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "1700000000 +0000")
    world = World(tmp_path, remote=True)
    world.up.commit({"a": lines(), "crlf": "a\r\n"}, "# Café")
    world.sync()
    start = world.mono.commit({"lib/a": lines(l1="ours")})
    replaced = world.up.commit({"a": None, "b": lines(l20="theirs")}, "Déplacer")
    world.sync()
    expected = world.mono.rev()
    world.mono.reset(start)
    world.drop_cache()
    world.up.git("replace", replaced, world.up.commit({"x": "x"}, branch="other"))
    (tmp_path / "attributes").write_text("* -merge -diff text\n")
    hook(Repo(tmp_path / "hooked", bare=True), "pre-push", "exit 1")
    settings = {
        "core": f"autocrlf = true\nattributesFile = {tmp_path}/attributes\nhooksPath = {tmp_path}/hooked/hooks",
        "diff": "renames = copies\nrenameLimit = 1\nnoprefix = true\nexternal = false",
        "log": "showSignature = true\nshowRoot = false\nmailmap = true",
        "i18n": "logOutputEncoding = latin1\ncommitEncoding = latin1",
        "commit": "gpgSign = true",
        "color": "ui = always",
        "init": "defaultBranch = other",
        "protocol": "version = 0",
        "safe": "bareRepository = explicit",
        'remote "origin"': "url = /nowhere\nmirror = true",
    }
    with (tmp_path / "home/.gitconfig").open("a") as file:
        file.writelines(f"[{section}]\n{text}\n" for section, text in settings.items())
    with monkeypatch.context() as inside_a_hook:
        for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"):
            inside_a_hook.setenv(name, "nowhere")
        world.sync()
    assert (world.mono.path / "refs/heads/main").read_text().strip() == expected


def test_only_the_blobs_that_are_needed_are_fetched(tmp_path):
    world = World(tmp_path, remote=True)
    world.configure(paths={"src": "lib"})
    world.up.commit({"src/a": "needed", "big": "not needed"})
    world.sync()
    stores = [Repo(path.parent, create=False) for path in (tmp_path / "cache").glob("repositories/*/objects")]
    cached = "".join(store.git("cat-file", "--batch-all-objects", "--batch-check") for store in stores)
    assert cached.count(" blob ") == 1
    assert world.up.rev("main:src/a") in cached


def test_ssh_uses_the_users_own_command_and_a_dropped_connection_is_retried(world, monkeypatch):
    ssh = world.root / "ssh"
    ssh.write_text(
        f'#!/bin/sh\nfor last; do :; done\nmkdir {world.root}/once 2>/dev/null && exit 255\nexec sh -c "$last"\n'
    )
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(ssh))
    world.up.commit({"a": "a"})
    world.configure(
        upstream=f"git@example.com:{world.up.path}", destination={"url": f"ssh://example.com{world.mono.path}"}
    )
    world.sync()
    world.check()


def test_sha256_is_refused_by_name(world):
    world.up.git("init", "-q", "-b", "main", "--object-format=sha256", str(world.root / "new"))
    new = Repo(world.root / "new", create=False)
    new.commit({"a": "a"})
    for address in (str(new.path), new.url):
        world.configure(upstream=address)
        assert "SHA-256" in world.sync(code=2).err


def test_a_server_that_filters_without_protocol_2_gets_advice_on_acceptenv(world, tmp_path, monkeypatch):
    # As sshd does, with no AcceptEnv.
    monkeypatch.setenv("GIT_SSH_COMMAND", "sh -c 'unset GIT_PROTOCOL; eval \"$2\"' --")
    monkeypatch.setenv("GIT_SSH_VARIANT", "simple")
    world.configure(upstream=f"ssh://example.com{world.up.path}")
    world.up.commit({"a": "a"})
    assert "AcceptEnv GIT_PROTOCOL" in world.sync(code=3).err
