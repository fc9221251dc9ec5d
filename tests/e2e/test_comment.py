"""tfgate comment against a real Gitea. The models of GitHub and GitLab are in module/internal/forge."""

import pytest
from support.gitea import gitea
from support.sandbox import wait_for
from support.servers import free_port
from support.tools import tfgate_binary

BUILD = "https://ci.example.com/job/infra/7/"


@pytest.fixture(scope="module")
def server():
    with gitea() as running:
        yield running


@pytest.fixture
def pull(server):
    return server.pull_request()


@pytest.fixture
def post(box, server, pull):
    def run(report, *flags, token=server.token, ok=True):
        box.env["TFGATE_FORGE_TOKEN"] = token
        (box.root / "report.md").write_text(report)
        where = ["--forge", "gitea", "--api", server.url, "--repo", pull.repo, "--pull", pull.number]
        done = box.run(tfgate_binary(), "comment", "report.md", *where, *flags, ok=ok)
        assert not token or token not in done.text
        return done

    return run


def states(pull, sha=None):
    return [(status["context"], status["status"], status["description"]) for status in pull.statuses(sha)]


def test_each_key_has_one_comment_that_edits_itself(server, pull, post):
    copied = pull.comment("<!-- tfgate: tfgate -->\n\nNot the bot's", server.add_user("copier"))
    post("# Plan: 1 to add\n", "--state", "pending", "--url", BUILD)
    first = pull.comments()[1]
    post("# Plan: prod\n", "--key", "prod", "--state", "failure", "--description", "Refused", "--api", server.api)
    post("# Applied: 1 to add\n", *(f"--{name}=" for name in ("key", "state", "description", "url", "commit")))

    theirs, ours, prod = pull.comments()
    assert theirs["body"] == copied["body"]
    assert (ours["id"], ours["body"]) == (first["id"], "<!-- tfgate: tfgate -->\n\n# Applied: 1 to add")
    assert prod["body"].endswith("# Plan: prod")
    assert states(pull) == [
        ("tfgate", "pending", "Plan: 1 to add"),
        ("prod", "failure", "Refused"),
        ("tfgate", "success", "Applied: 1 to add"),
    ]
    assert pull.statuses()[0]["target_url"] == BUILD


def test_an_old_build_leaves_a_newer_report_alone(pull, post):
    old, new = pull.head, pull.push()
    post("# New\n", "--commit", "a" * 40, "--commit", new)
    assert f"has moved on to {new}" in post("# Old\n", "--commit", old).stderr
    assert [comment["body"].splitlines()[-1] for comment in pull.comments()] == ["# New"]
    assert (states(pull), states(pull, old)) == ([("tfgate", "success", "New")], [])


def test_without_a_pull_request_the_first_commit_gets_a_status(pull, post):
    old, new = pull.head, pull.push()
    post("# Applied\n", "--pull", "", "--commit", old, "--commit", new)
    assert (states(pull, old), states(pull), pull.comments()) == ([("tfgate", "success", "Applied")], [], [])


def test_a_report_mentions_nobody(server, pull, post):
    reader, control = server.add_user("reader"), server.add_user("control")
    report = "# Plan\n\n@reader and (@reader)\n\n- ```\n@reader\n\n<div>\n```\n\n@reader\n"
    post(report)
    post(report + "@reader\n")
    # Notifications go through one queue, so the reader's would be there by the time that a later one is.
    pull.comment(report.replace("reader", "control"))
    wait_for(lambda: server.call("GET", "/notifications", control), "the notification of a real mention")
    assert server.call("GET", "/notifications", reader) == []


def test_a_long_report_is_cut_after_a_whole_plan(pull, post):
    plan = "\n<details><summary>s</summary>\n\n```diff\n" + "+ a line of a plan\n" * 20_000 + "```\n\n</details>\n"
    post("# Plan\n\nThree stacks\n\n## Plans\n" + plan * 3, "--url", BUILD)
    (comment,) = pull.comments()
    assert comment["body"].count("<details>") == 2
    assert comment["body"].endswith(
        f"</details>\n\n**The report is cut here.** All of it is in [the build](<{BUILD}>)."
    )


def test_a_forge_that_is_down_only_warns(post):
    assert "warning: the forge is not available" in post("# Plan\n", "--api", f"http://127.0.0.1:{free_port()}").stderr


def test_mistakes_are_errors_that_name_the_cause(server, pull, post):
    narrow = server.add_token("bot", "write:repository,write:issue")
    for cause, flags, token in [
        ("wrong or has expired", [], "0123456789" * 4),
        ("read:user", [], narrow),
        ("TFGATE_FORGE_TOKEN is not set", [], ""),
        ("404 Not Found", ["--pull", "99"], server.token),
        ("--pull must be", ["--pull", "PR-1"], server.token),
        ("one report", ["other.md"], server.token),
    ]:
        assert cause in post("# Plan\n", *flags, token=token, ok=False).stderr
    assert (pull.comments(), pull.statuses()) == ([], [])
