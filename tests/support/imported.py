"""A sandbox in which every imported file is also run as `tfgate convert` prints it."""

import json
from pathlib import Path

from .sandbox import Sandbox
from .tools import tfgate_binary

FLAGS = {"environments": "-e", "stacks": "-s", "runway_tags": "--tag", "realm_destination": "--destination"}


class ImportingSandbox(Sandbox):
    compared = None

    def call(self, module, options, check=False, ok=True):
        if ok and "src" in options:
            self.compare(Path(options["src"]), options, {})
        return super().call(module, options, check, ok)

    def play(self, name, *flags, ansible="2.20", ok=True, **variables):
        options = {key.removeprefix("tf_").removeprefix("terraform_stacks_"): value for key, value in variables.items()}
        # The command line renders with the newest Ansible.
        if ok and ansible == "2.20":
            own = {key: value for key, value in variables.items() if key in options and key != "deployment"}
            self.compare(self.root / variables["deployment"], options, own)
        return super().play(name, *flags, ansible=ansible, ok=ok, **variables)

    def compare(self, path, options, variables):
        """Plans both, once for each text of the file."""
        original = path.read_bytes()
        if self.compared == (original, options):
            return
        self.compared = (original, options)
        own = []
        for name, value in options.get("worker_options", {}).items():
            own += ["--worker-option", f"{name}={value[0] if isinstance(value, list) else value}"]
        flags = {flag: options[key] for key, flag in FLAGS.items() if key in options}
        words = {flag: [flag, value if isinstance(value, str) else ",".join(value)] for flag, value in flags.items()}
        selection = words.pop("-e", []) + words.pop("-s", [])
        own += [*sum(words.values(), []), "--extra-vars", json.dumps(variables)]

        def command(name, *more):
            return self.run(tfgate_binary(), name, path, *selection, *more).stdout

        expected = command("plan", *own)
        converted = command("convert", *own)
        # The conversion takes the file's place.
        path.unlink()
        beside = path.with_suffix(".yml")
        beside.write_text(converted)
        assert self.run(tfgate_binary(), "plan", beside, *selection).stdout == expected
        beside.unlink()
        path.write_bytes(original)
