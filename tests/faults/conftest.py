"""A stand-in for ssh that can be told to misbehave."""

import pytest


@pytest.fixture
def ssh(world, monkeypatch):
    """Reaches both sides through a stand-in for ssh. `ssh(script)` says what it does with git's command, `$last`."""
    file = world.root / "ssh"
    monkeypatch.setenv("GIT_SSH_COMMAND", str(file))
    monkeypatch.setenv("GIT_SSH_VARIANT", "ssh")
    world.configure(
        upstream=f"ssh://example.com{world.up.path}", destination={"url": f"ssh://example.com{world.mono.path}"}
    )

    def behave(script='exec sh -c "$last"'):
        file.write_text(f"#!/bin/sh\nfor last; do :; done\n{script}\n")
        file.chmod(0o755)

    return behave
