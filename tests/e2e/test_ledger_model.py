"""Whatever a team does, no resource is made twice, lost from every state, or destroyed unasked."""

import pytest
from support.team import Team

EDITS = ["rename", "rename", "move_folder", "add", "remove", "change_backend", "change_name", "new_agent", "clean"]
RUNS = ["apply", "apply", "interrupt", "interrupt", "two_at_once", "older_checkout", "copy_file"]


@pytest.mark.parametrize("backend", ["local", "s3"])
def test_a_teams_history(box, request, backend, seed):
    team = Team(box, seed, request.getfixturevalue("aws") if backend == "s3" else None)
    steps = ["apply"]
    for _ in range(2):
        steps += [*team.random.choices(EDITS, k=2), team.random.choice(RUNS)]
    for step in [*steps, team.random.choice(EDITS), "finish"]:
        print(step, team.file)
        getattr(team, step)()
