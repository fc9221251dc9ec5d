"""As much of the HCP Terraform API as the `remote` backend and the `cloud` block use in the tests."""

import io
import json
import re
import tarfile

HOST = "127.0.0.1"
HEADERS = [("Content-Type", "application/vnd.api+json"), ("TFP-API-Version", "2.6")]
PERMISSIONS = dict.fromkeys(["can-queue-run", "can-queue-apply", "can-queue-destroy", "can-update"], True)


def record(kind, identifier, relationships=None, **attributes):
    attributes = {name.replace("_", "-"): value for name, value in attributes.items()}
    return {"type": kind, "id": identifier, "attributes": attributes, "relationships": relationships or {}}


class TerraformCloud:
    """With runs_remotely, a run only records the files that it was sent, and reports one change."""

    def __init__(self, *workspaces, runs_remotely=False):
        self.states = dict.fromkeys(workspaces)
        self.runs_remotely, self.uploads, self.url = runs_remotely, [], ""
        self.speculative = []

    def cli_config(self):
        services = ", ".join(f'"{name}" = "{self.url}/api/v2/"' for name in ("tfe.v2", "tfe.v2.1", "state.v2"))
        return f'host "{HOST}" {{\n services = {{ {services} }}\n}}\ncredentials "{HOST}" {{ token = "t" }}\n'

    def __call__(self, method, path, _headers, body):
        path, _, query = path.removeprefix("/api/v2/").partition("?")
        if path.startswith(("/state/", "/json-state")) and method == "PUT":
            if path != "/json-state":
                self.states[path.removeprefix("/state/")] = body
            return 200, b""
        if path.startswith("/state/"):
            return 200, self.states[path.removeprefix("/state/")]
        if path == "/upload":
            with tarfile.open(fileobj=io.BytesIO(body)) as archive:
                self.uploads.append({m.name: archive.extractfile(m).read() for m in archive if m.isfile()})
            return 200, b""
        if path == "/log":
            return 200, b"\x02Plan: 1 to add, 0 to change, 0 to destroy.\n\x03" if "offset=0" in query else b""
        data = self.answer(method, path, json.loads(body or "{}").get("data", {}).get("attributes"))
        page = {"pagination": {"current-page": 1, "total-pages": 1}}
        return 404 if data is None else 200, json.dumps({"data": data, "meta": page}).encode(), *HEADERS

    def workspace(self, name):
        mode = "remote" if self.runs_remotely else "local"
        settings = {"operations": self.runs_remotely, "execution_mode": mode, "terraform_version": "latest"}
        return record("workspaces", f"ws-{name}", name=name, permissions=PERMISSIONS, **settings)

    def answer(self, method, path, sent):
        if path == "ping" or path.endswith("entitlement-set"):
            return record("entitlement-sets", "org", operations=True)
        if path == "organizations/org/workspaces" and method == "POST":
            self.states[sent["name"]] = None
            return self.workspace(sent["name"])
        if path == "organizations/org/workspaces":
            return [self.workspace(name) for name in self.states]
        if path.startswith("state-versions/"):
            return record("state-versions", "sv-1", status="finalized")
        if path.endswith("configuration-versions"):
            self.speculative.append(sent.get("speculative"))
        if path.endswith("run-events"):
            return []
        if path.startswith(("runs", "plans", "configuration-versions")) or path.endswith("configuration-versions"):
            return self.run_record(path)
        match = re.fullmatch(r"(?:organizations/org/workspaces/|workspaces/ws-)([\w-]+)/?(.*)", path)
        return self.within(*match.groups()) if match and match[1] in self.states else None

    def within(self, name, rest):
        if rest == "state-versions":
            urls = {"hosted_state_upload_url": f"/state/{name}", "hosted_json_state_upload_url": "/json-state"}
            return record("state-versions", "sv-1", **{key: self.url + path for key, path in urls.items()})
        if rest == "current-state-version-outputs":
            return []
        if rest == "current-state-version":
            download = f"{self.url}/state/{name}"
            return self.states[name] and record("state-versions", "sv-1", hosted_state_download_url=download)
        return self.workspace(name)

    def run_record(self, path):
        if "configuration-versions" in path:
            return record("configuration-versions", "cv-1", status="uploaded", upload_url=f"{self.url}/upload")
        if path.startswith("plans"):
            return record("plans", "plan-1", status="finished", log_read_url=f"{self.url}/log")
        links = {
            "plan": {"data": {"type": "plans", "id": "plan-1"}},
            "workspace": {"data": {"type": "workspaces", "id": f"ws-{next(iter(self.states))}"}},
        }
        return record("runs", "run-1", links, status="planned_and_finished", has_changes=True, actions={})
