"""The author and message of a mirrored commit."""

import re
from collections import Counter
from collections.abc import Sequence

from bot.git.address import github_server
from bot.git.history import Commit
from bot.provenance.trailers import defused
from bot.replay.context import Context
from bot.replay.step import Step
from bot.rules.authors import mended_date
from bot.rules.messages import Messages, co_authors, split_trailers, title_in_message
from bot.rules.patterns import encode


class Composer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._messages = Messages(context.mirror, context.repo)
        self._credit = context.authors.credit
        self._label = (context.repo or context.mirror.name).encode()

    def of_step(self, step: Step) -> tuple[bytes | None, bytes, bytes]:
        """Author (None: whoever runs the bot), date, and the message up to where the markers go."""
        commit, members, mirror = step.commit, step.members, self._context.mirror
        author: bytes | None = self._credit(commit.author)
        message = self._messages.qualified(commit.message)
        is_pull = step.shape == "squash" and step.pull
        if step.shape == "snapshot":
            author, message = None, b"Import %s at %s" % (self._label, commit.id[:12].encode())
        elif is_pull:
            message = self._of_pull(step)
        elif step.shape == "squash" and len(members) > 1:
            message = b"Import %d commits from %s" % (len(members), self._label)
        elif step.shape == "squash":
            author, message = self._credit(members[0].author), self._messages.qualified(members[0].message)
            members = ()
        credits: list[bytes] = []
        if members:
            authors = Counter(self._credit(each.author) for each in step.originals)
            author = authors.most_common(1)[0][0] if step.shape != "fold" else author
            everyone = [*authors, *(self._credit(name) for each in step.originals for name in co_authors(each.message))]
            named = {author, *co_authors(b"" if is_pull else split_trailers(message.strip())[1])}
            credits = [b"Co-authored-by: " + name for name in dict.fromkeys(everyone) if name not in named]
        if not mirror.author and (pull := self._context.pulls.known.get(step.pull or 0)):
            reviewers = (self._credit(_identity(each.name, each.email)) for each in pull.approvers)
            credits += [line for name in reviewers if (line := b"Reviewed-by: " + name) not in message]
        message = self._messages.dressed(message, author or self._label, commit.id)
        # Lines of a pull request's body are anyone's to write, and must not become trailers.
        text, trailers = (message, b"") if is_pull else split_trailers(message)
        if members:
            text = b"\n\n".join([text, *map(self._listed, members)])
        closing = b""
        if is_pull and mirror.message.close_upstream and self._context.repo:
            closing = b"Closes %s#%d" % (self._label, step.pull or 0)
        return (
            author,
            mended_date(commit.date),
            self.sealed(text, [trailers, *credits] if trailers else credits, closing),
        )

    def sealed(self, text: bytes, trailers: Sequence[bytes] = (), live: bytes = b"") -> bytes:
        """Text that can steer neither the bot nor GitHub, but for `live`. One more trailer can follow it."""
        if live:
            message = b"%s\n\n%s\n%s" % (
                self._messages.inert(text),
                live,
                self._messages.inert(b"\n".join([b"", *trailers, b""])),
            )
        else:
            message = self._messages.inert(b"\n".join([text, b"", *trailers, b""]))
        return defused(message, self._context.mirror.trailer)

    def _of_pull(self, step: Step) -> bytes:
        """Without the API, the title is what GitHub put into the merge or the squash."""
        assert step.pull
        pull, repo = self._context.pulls.known.get(step.pull), self._context.repo
        title = encode(pull.title) if pull else title_in_message(step.commit.message)
        url = pull.url if pull else repo and f"{github_server()}/{repo}/pull/{step.pull}"
        body = encode(pull.body).replace(b"\r\n", b"\n").replace(b"\0", b"") if pull else b""
        title, body = (self._messages.unmentioned(self._messages.qualified(text)).strip() for text in (title, body))
        state = b"Upstream has not merged this pull request." if step.is_unmerged else b""
        subject = b"PR %s#%d: %s" % (self._label, step.pull, title)
        return b"\n\n".join(filter(None, [subject, encode(url or ""), state, body]))

    def _listed(self, commit: Commit) -> bytes:
        lines = self._messages.qualified(commit.message).strip().split(b"\n")
        indented = b"\n".join(b"    " + line if line.strip() else b"" for line in lines)
        return (b"commit %s\nAuthor: %s\n\n%s" % (commit.id.encode(), self._credit(commit.author), indented)).rstrip()


def _identity(name: str, email: str) -> bytes:
    """A profile's name is free text."""
    return encode(f"{' '.join(re.sub(r'[<>]', '', name).split())} <{email}>")
