"""The Action's log and summary: secrets are masked, and upstream's text is never a workflow command."""

import pytest

from bot.action import runner
from tests.support.runner import commit_config, run_action


def test_a_conflict_fails_the_step_and_upstreams_text_is_never_a_workflow_command(hosted):
    commit_config(hosted)
    name = "x\n::set-env name=A::b ##[warning]``` @ada"
    hosted.upstream.commit({"b": "new\n"}, "::warning::one ##[error]two\r::notice::three <img src=x>")
    hosted.up.commit({name: "theirs\n"})
    run_action(hosted, revisions="HEAD~2")
    hosted.mono.commit({f"lib/{name}": "ours\n"})

    step = run_action(hosted, code=1)

    assert (step.outputs["status"], step.outputs["commits"]) == ("stopped", "1")
    assert f"mirror skip {hosted.up.rev()}" in step.errors
    key = dict(step.commands)["stop-commands"]
    assert [name for name, _ in step.commands] == ["add-mask", "add-mask", "stop-commands", key, "error"]
    assert "##[" not in step.log
    assert "````text\n" in step.summary
    assert "<img" not in step.summary.replace("\\<", "")


def test_each_line_of_a_key_is_masked(capsys):
    runner.mask("first\\nsecond 100%\n\nthird\n")
    assert capsys.readouterr().out == "::add-mask::first\n::add-mask::second 100%25\n::add-mask::third\n"


@pytest.mark.parametrize("line", ["::error::x", "\u3000 ::error::x", "a\r::error::x", "a ##[error]x"])
def test_a_line_of_the_log_is_never_a_workflow_command(capsys, line):
    runner.say(line)
    [printed] = capsys.readouterr().out.splitlines()
    assert not printed.strip().startswith("::")
    assert "##[" not in printed


def test_a_summary_is_cut_to_what_github_shows(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    runner.summarize("é line\n" * 200_000)
    assert (tmp_path / "summary").stat().st_size <= runner.SUMMARY_LIMIT
    assert (tmp_path / "summary").read_text().endswith("é line\n\nThe rest does not fit into a summary.\n")
