"""A second config that exports the monorepo's edits to upstream."""

import tomlkit

from tests.support.repos import lines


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
