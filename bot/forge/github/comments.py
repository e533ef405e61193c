"""Keeps one comment for each key on an issue or pull request."""

from urllib.parse import quote

from bot.errors import UsageError
from bot.forge.github import queries
from bot.forge.github.faults import Purpose
from bot.forge.github.replies import nodes
from bot.forge.github.text import BODY_LIMIT, fit
from bot.forge.github.transport import Json, Transport
from bot.forge.protocol import CommentsApi

_COMMENT = Purpose("comment", "pull-requests: write, issues: write")


class Comments(CommentsApi):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def upsert(self, number: int, key: str, body: str) -> str:
        tag = f"<!-- mirror:{quote(key)} -->"
        text = fit(f"{tag}\n{body}", BODY_LIMIT)

        def attempt() -> str:
            thread, comment = self._find(number, tag)
            if comment is None:
                added = self._transport.mutate(queries.ADD_COMMENT, _COMMENT, subjectId=thread, body=text)
                return str(added["commentEdge"]["node"]["url"])
            if fit(comment["body"], BODY_LIMIT) != text:
                self._transport.mutate(queries.UPDATE_COMMENT, _COMMENT, id=comment["id"], body=text)
            return str(comment["url"])

        return self._transport.retry(attempt)

    def _find(self, number: int, tag: str) -> tuple[str, Json | None]:
        """The thread's id, and the comment."""
        for page in self._transport.pages(queries.COMMENTS, _COMMENT, "thread", "comments", number=number):
            thread = page["thread"]
            if thread is None:
                raise UsageError(f"{self._transport.address.full_name}#{number} does not exist; check the number")
            for comment in nodes(thread["comments"]):
                # Others can copy the tag, and text that the bot quotes can hold one.
                if comment["viewerDidAuthor"] and comment["body"].startswith(tag):
                    return thread["id"], comment
        return thread["id"], None
