"""Short histories and steps that tests of several features start from."""

from tests.support.repos import BOB, CAT, lines


def conflicted(world):
    """Makes an upstream commit that conflicts. Returns it, and the folder that `resolve` will use."""
    world.up.commit({"a": lines(), "b": "b"})
    world.sync()
    world.mono.commit({"lib/a": lines(l1="ours")})
    commit = world.up.commit({"a": lines(l1="theirs"), "b": "B"}, "Clash", author=BOB)
    return commit, world.folder / ".mirror-resolve/lib"


def forked(world):
    """Syncs one upstream commit, at which the branch `side` starts."""
    base = world.up.commit({"a": lines()}, "Base", author=CAT)
    world.up.git("branch", "side")
    world.sync()
    return base


def started(world):
    """Syncs an upstream with a folder `d` to move, and a file `top` beside it."""
    world.up.commit({"d/a": lines(name="a"), "d/b": lines(name="b"), "d/sub/c": lines(name="c"), "top": "t"})
    world.sync()


def four_commits(world):
    return [world.up.commit({f"f{n}": f"{n}\n"}, f"c{n}") for n in range(1, 5)]


def bot_branch(world):
    """Three commits that the bot made, and that main does not have yet."""
    world.up.commit({"a": lines()})
    world.sync()
    before = world.mono.rev()
    commits = [world.up.commit({f"f{n}": f"{n}\n"}, f"c{n}") for n in (1, 2, 3)]
    world.sync()
    made = world.mono.log("%H", f"{before}..main")
    world.mono.git("branch", "bot")
    world.mono.reset(before)
    return commits, made


def sync_first_commit(w):
    commit = w.up.commit({"a": lines(), "d/b": lines(name="b"), "d/c": lines(name="c")}, "c0")
    w.sync()
    return commit


def revert(repo, commit="main"):
    before, after = repo.files(f"{commit}^"), repo.files(commit)
    repo.commit({p: before.get(p) for p in {*before, *after} if before.get(p) != after.get(p)}, "Revert")


def branch_upstream(w, name="side"):
    w.up.git("branch", name, "main")


def skip(w, commit):
    w.mirror("skip", commit, "--reason", "no")
