"""The author and message of a mirrored commit."""

from collections import Counter
from collections.abc import Sequence

from bot.git.history import Commit
from bot.provenance.trailers import defused
from bot.replay.context import Context
from bot.replay.step import Step
from bot.rules.authors import mended_date
from bot.rules.messages import Messages, co_authors, split_trailers


class Composer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._messages = Messages(context.mirror, context.repo)
        self._credit = context.authors.credit
        self._label = (context.repo or context.mirror.name).encode()

    def of_step(self, step: Step) -> tuple[bytes | None, bytes, bytes]:
        """Author (None: whoever runs the bot), date, and the message up to where the markers go."""
        commit = step.commit
        author: bytes | None = self._credit(commit.author)
        message = self._messages.qualified(commit.message)
        members = step.members
        if step.shape == "snapshot":
            author, message = None, b"Import %s at %s" % (self._label, commit.id[:12].encode())
        elif step.shape == "squash" and len(members) == 1 and members[0] is commit:
            members = ()
        elif step.shape == "squash" and not (step.pull and all(member is not commit for member in members)):
            message = b"Import %d commits from %s" % (len(members), self._label)
        credits: list[bytes] = []
        if members:
            commits = step.originals
            authors = Counter(self._credit(each.author) for each in commits)
            author = authors.most_common(1)[0][0] if step.shape != "fold" else author
            everyone = [*authors, *(self._credit(name) for each in commits for name in co_authors(each.message))]
            named = {author, *co_authors(message)}
            credits = [b"Co-authored-by: " + name for name in dict.fromkeys(everyone) if name not in named]
        message = self._messages.dressed(message, author or self._label, commit.id)
        text, trailers = split_trailers(message)
        if members:
            text = b"\n\n".join([text, *map(self._listed, members)])
        return author, mended_date(commit.date), self.sealed(text, [trailers, *credits] if trailers else credits)

    def sealed(self, text: bytes, trailers: Sequence[bytes] = ()) -> bytes:
        """Text that can steer neither the bot nor GitHub, ending where one more trailer can follow."""
        message = b"\n".join([text, b"", *trailers, b""])
        return defused(self._messages.inert(message), self._context.mirror.trailer)

    def _listed(self, commit: Commit) -> bytes:
        lines = self._messages.qualified(commit.message).strip().split(b"\n")
        indented = b"\n".join(b"    " + line if line.strip() else b"" for line in lines)
        return (b"commit %s\nAuthor: %s\n\n%s" % (commit.id.encode(), self._credit(commit.author), indented)).rstrip()
