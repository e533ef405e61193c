"""The HTML report, as headless Chromium shows it."""

import html
import re
import subprocess

import pytest

import bot
from bot.audit.records import FileHistory, Sites

pytestmark = pytest.mark.slow


@pytest.fixture
def browse(program, tmp_path):
    chromium = program("chromium")

    def page(report, view=""):
        """The document after its script has run, without the data and the script."""
        file = tmp_path / "report.html"
        file.write_text(report)
        options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        options += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
        done = subprocess.run([chromium, *options, f"{file.as_uri()}#{view}"], capture_output=True, check=True)
        return re.sub(r"(?s)<script.*?</script>", "", done.stdout.decode())

    return page


def rows(page, table):
    body = re.search(rf'(?s)<table id="{table}">.*?<tbody>(.*?)</tbody>', page)[1]
    return [html.unescape(re.sub(r"<[^>]*>", " ", row)).split() for row in body.split("</tr>")[:-1]]


def test_the_page_searches_shows_history_links_commits_and_escapes_names(world, browse, monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://example.com")
    hostile = "<!--<script></script><img>{{7*7}}"
    world.configure(repo="example/lib")
    origin = world.up.commit({"runner/a": "a\n", f"runner/{hostile}": "XFAIL: <b>\n"}, "Add (#4)")
    world.sync()
    world.mono.move("lib/runner", "gpu")
    world.mono.git("remote", "add", "origin", "https://example.com/example/monorepo.git")
    page = browse(world.mirror("audit", "--format=html").out, "q=IMG+gpu&test=1")
    assert [row[1:3] for row in rows(page, "events")] == [["moved", f"gpu/{hostile}"]]
    assert [row[1:3] for row in rows(page, "story")] == [["imported", "lib/runner/a"], ["moved", "gpu/a"]]
    assert "<img" not in page
    assert "<b>2</b> moved" in page
    assert "<title>1 moved: lib/runner → gpu</title>" in page
    for address in ("lib/pull/4", f"lib/commit/{origin}", f"monorepo/commit/{world.mono.rev()}"):
        assert f'href="https://example.com/example/{address}"' in page


def test_a_large_log_is_drawn_one_page_at_a_time(browse):
    events = [
        bot.AuditEvent(
            "lib", "imported", f"lib/d{n % 500}/t{n}", None, f"t{n}", f"{n:040x}", author="Ada", date="2020-01-01"
        )
        for n in range(48_000)
    ]
    audit = bot.Audit(events, [], [FileHistory(True, each.path, [each]) for each in events], Sites(None, {}), [])
    page = browse(bot.render_audit(audit, "html"), "page=1")
    assert [row[2] for row in rows(page, "events")] == [each.path for each in events[-101:-201:-1]]
    assert "of 48,000" in page
    assert 0 < page.count("<path") < 30
