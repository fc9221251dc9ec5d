"""Three converged tasks in one playbook, beside a bare `terraform plan` task."""

from support.sandbox import MODULE

from .timing import compare

PROJECT = """
resource "null_resource" "a" { count = 10 }
resource "random_id" "b" {
  count       = 10
  byte_length = 4
}
output "ids" { value = random_id.b[*].hex }
"""


def run(box):
    box.main(PROJECT)
    box.module()
    options = box.options(force_init=True)

    def playbook_of(task):
        def play():
            assert box.playbook([task] * 3).changed == 0

        return play

    rivals = {
        "raw: terraform plan": {"raw": f"cd {box.project} && {box.binary} plan -input=false", "changed_when": False},
        "tfgate": {MODULE: options},
        "community.general": {"community.general.terraform": options},
    }
    plays = {name: playbook_of(task) for name, task in rivals.items()}
    return compare("Three converged tasks", plays, target=1.15, rounds=21)["tfgate"] <= 1.15
