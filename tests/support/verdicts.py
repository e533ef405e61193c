"""The results of `mirror verify`, and commits altered for it to find."""


def verdict(world, *options, code=0):
    return world.mirror("verify", "--json", *options, code=code).json["mirrors"][0]


def failures(world, *options):
    return [(each["kind"], each["commit"], each["path"]) for each in verdict(world, *options, code=1)["failures"]]


def reviews(world, *options):
    """The decisions that it lists, where it passes."""
    return [each["detail"] for each in verdict(world, *options)["remarks"] if each["kind"] == "review"]


def amend(world, files, message=None):
    """Changes the last commit as `git commit --amend` does, which keeps its author date."""
    mono = world.mono
    head = mono.git("cat-file", "commit", "main").partition("\n\n")[0].partition("\n")[2]
    text = message or mono.message()
    tree = mono.rev(mono.commit(files) + "^{tree}")
    mono.reset(mono.git("hash-object", "-tcommit", "-w", "--stdin", stdin=f"tree {tree}\n{head}\n\n{text}".encode()))
    return mono.rev()


def take_back(world):
    """Syncs, and drops the last commit again. Returns its message."""
    world.sync()
    message = world.mono.message()
    world.mono.reset(world.mono.rev("main~"))
    return message
