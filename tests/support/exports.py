"""A second config that exports the monorepo's edits to upstream."""

import tomlkit

from tests.support.repos import lines, run_mirror


def exporter(world):
    def run(code=0, **keys):
        mirror = {"name": "out", "upstream": world.address(world.mono), "paths": {"lib": "."}} | keys
        file = world.root / "export.toml"
        file.write_text(tomlkit.dumps({"destination": {"url": world.address(world.up)}, "mirror": [mirror]}))
        return world.mirror("-c", file, "sync", code=code)

    return run


def both_ways(world):
    """A world in which each side has had a commit from the other. Returns its export."""
    export = exporter(world)
    world.up.commit({"a": lines(), "b": "b"})
    world.sync()
    world.mono.commit({"lib/c": "c"})
    export()
    return export


def let_through(world, stop):
    """Gets past a stop with the commands that it suggests, and accepts the files as they are laid out."""
    finish = world.paste(stop.suggestions[0]).suggestions[0]
    world.paste(world.paste(finish, code=1).suggestions[0])
    world.paste(finish)


def assert_quiet(world, export):
    """Neither direction has anything to bring, with or without the cache."""
    tips = world.up.rev(), world.mono.rev()
    for _ in range(2):
        world.sync()
        export()
        world.drop_cache()
    assert (world.up.rev(), world.mono.rev()) == tips


def squash_since(repo, before, files=None):
    """One commit with a new message, dated like the other commits of a test."""
    changed = dict.fromkeys(repo.files(before)) | repo.files() | (files or {})
    return repo.commit(changed, "Update", parents=[before])


def run_export(w, paths=None, *, code=0):
    folder = w.root / "out"
    folder.mkdir(exist_ok=True)
    mirror = {"name": "out", "upstream": w.address(w.mono), "paths": paths or {"lib": "."}}
    (folder / "mirror.toml").write_text(tomlkit.dumps({"destination": {"url": w.address(w.up)}, "mirror": [mirror]}))
    return run_mirror(folder, "sync", code=code)
