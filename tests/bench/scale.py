"""Our own time and memory at 500 and 5,000 resources.

Terraform runs once for each size, and a script then replays its answers, so that all that is measured is ours.
"""

import fcntl
import json
import os
import statistics
import struct
import subprocess
from typing import NamedTuple

from support.tools import tfgate_binary

from .timing import ROUNDS

PROJECT = """
variable "n" {}
resource "terraform_data" "a" {
  count = var.n
  input = {
    name = "resource-${count.index}"
    tags = { team = "platform", index = count.index }
    key  = sensitive("key-${count.index}")
  }
}
output "ids" { value = terraform_data.a[*].id }
"""
REPLAY = """
for argument; do case $argument in -out=*) cp {root}/plan.tfplan "${{argument#-out=}}";; esac; done
case $1 in
  plan) cat {root}/plan.txt; exit 2;;
  version) echo Terraform v1.15.5;;
esac
"""


class Usage(NamedTuple):
    """That of the process that does a task's work. `seconds` is its CPU time, with that of its children."""

    seconds: float
    own_seconds: float
    megabytes: float


def worker_usage(box, module, options, check=True):
    request = json.dumps(options | {"_ansible_module_name": module, "_ansible_check_mode": check}).encode()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    worker = subprocess.Popen([tfgate_binary(), "--internal-worker"], env=box.env, cwd=box.root, **pipes)
    fcntl.fcntl(worker.stdout, fcntl.F_SETPIPE_SZ, 4096)
    worker.stdin.write(struct.pack(">Q", len(request)) + request)
    worker.stdin.flush()
    answer = os.read(worker.stdout.fileno(), 1)
    # The worker is still writing its answer, which is larger than the pipe, so its own figures can be read.
    with open(f"/proc/{worker.pid}/status") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    with open(f"/proc/{worker.pid}/stat") as stat:
        own = sum(map(int, stat.read().split()[13:15])) / os.sysconf("SC_CLK_TCK")
    result = json.loads(answer + worker.stdout.read())
    assert not result.get("failed"), result["msg"]
    usage = os.wait4(worker.pid, 0)[2]
    return Usage(usage.ru_utime + usage.ru_stime, own, peak / 1024)


def median_usage(box, module, options):
    return Usage(*map(statistics.median, zip(*(worker_usage(box, module, options) for _ in range(ROUNDS)))))


def run(box):
    box.main(PROJECT)
    replay = box.script("bin/terraform", REPLAY.format(root=box.root))
    print(f"\nOur own cost of a dry run (median of {ROUNDS}; target: at most 12 times, and under 100 MB)")
    figures = []
    for size in (500, 5000):
        box.write("plan.txt", box.cli("plan", "-no-color", f"-var=n={size}", "-out=../plan.tfplan"))
        figures.append(median_usage(box, "terraform", box.options(binary_path=replay, variables={"n": size})))
        print(f"  {size:>5} resources  {figures[-1].seconds:.3f} s of CPU  {figures[-1].megabytes:.0f} MB")
    (small_time, _, small_memory), (large_time, _, large_memory) = figures
    print(f"  ratio            {large_time / small_time:.1f} times     {large_memory / small_memory:.1f} times")
    return large_time <= 12 * small_time and large_memory <= min(12 * small_memory, 100)
