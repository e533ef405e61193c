"""A mirror between two repositories of the fake GitHub."""

from tests.support.repos import Repo, World, lines

METHODS = ["merge", "squash", "rebase"]


class Hosted(World):
    """`upstream` and `monorepo` are the fake's repositories; `up` and `mono` read the same ones with git."""

    def __init__(self, root, hub):
        self.root, self.hub, self.checkout = root, hub, False
        self.upstream = hub.create_repo("example/lib", {"a": lines()})
        self.monorepo = hub.create_repo("example/mono", {"README": "monorepo\n"})
        self.up, self.mono = (Repo(each.path, bare=True, create=False) for each in (self.upstream, self.monorepo))
        self.folder = root / "config"
        self.folder.mkdir()
        self.file = self.folder / "mirror.toml"
        self.configure()

    def address(self, repo):
        return "example/lib" if repo is self.up else "example/mono"

    def by_pull_request(self, settings=None, **keys):
        """Brings what upstream has so far, and delivers by pull request from then on."""
        self.sync()
        self.configure(destination={"deliver": "pull-request", "pull_request": settings or {}}, **keys)

    def trailers(self, key, revision="main"):
        return self.mono.log(f"%(trailers:key={key},valueonly)", "-1", revision)[0].splitlines()

    def on_branch(self, pull):
        """The mirrored files of one of the monorepo's pull requests."""
        self.hub.refresh()
        return {path[4:]: x for path, x in self.mono.files(pull.head).items() if path.startswith("lib/")}

    def assert_idle(self, *failures, code=0):
        """Also with no cache, a sync changes nothing."""
        refs = self.mono.git("for-each-ref")
        self.hub.calls.clear()
        self.sync(code=code)
        self.drop_cache()
        self.sync(code=code)
        self.assert_verified(*failures)
        assert (self.hub.writes, self.mono.git("for-each-ref")) == ([], refs)


def mirror_open_pulls_with_auto_merge(hosted, **gates):
    hosted.configure(open_pulls=gates, exclude=["docs"], destination={"pull_request": {"auto_merge": "squash"}})
    hosted.sync()


def mirror_open_pulls(hosted, destination=None, **gates):
    hosted.configure(open_pulls=gates, destination=destination)
    hosted.sync()


def advice(pull):
    """The `mirror resolve` command in the body of a conflict's draft."""
    return next(line for line in pull.body.splitlines() if line.startswith("mirror resolve"))
