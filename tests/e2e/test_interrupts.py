"""However a run is stopped, Terraform gets one interrupt, and saves and unlocks its state."""

import pytest
from support.interrupts import SLOW_PROJECT, Interruption
from support.projects import S3_BACKEND
from support.sandbox import MODULE, resource_names


@pytest.mark.parametrize("backend", ["local", "s3"])
@pytest.mark.parametrize("event", Interruption.EVENTS)
def test_an_interrupt_loses_nothing(box, request, event, backend, attempt):
    interruption = Interruption(box, event)
    options = {"variables": {"secret": "MARKED-secret"}}
    box.main(SLOW_PROJECT + (S3_BACKEND if backend == "s3" else ""))
    if backend == "s3":
        aws = request.getfixturevalue("aws")
        bucket = aws.bucket()
        box.env |= aws.env
        options["backend_config"] = aws.backend(bucket)
    box.module(check=True, **options)

    def task_with(timeouts):
        return {MODULE: box.options(**options, timeouts=timeouts)}

    interruption.run(task_with, request.getfixturevalue("ssh") if event == "ssh_drop" else None)

    if backend == "s3":
        (state,) = aws.objects(bucket).values()  # a lock would be a second object
    else:
        state = (box.project / "terraform.tfstate").read_text()
        assert not list(box.project.glob(".*.lock.info"))
    assert "first" in resource_names(state)
    assert [resource["address"] for resource in box.module(**options)["plan"]["resources"]] == ["terraform_data.slow"]
    assert not box.module(**options)["changed"]
