TOOLS := $(CURDIR)/.tools
has = $(shell command -v $(1))

# As the action plugin builds, so that it, the linters and the tests share Go's cache.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath

.PHONY: demo test test-quick lint bench dist test-tools

# The demo takes what is on PATH, and installs only what is missing.
DEMO_SETS := $(if $(call has,ansible-playbook),,ansible) $(if $(call has,terraform)$(call has,tofu),,terraform)
demo: export PATH := $(PATH):$(TOOLS)/ansible/bin:$(TOOLS)/terraform/bin
demo:
	@scripts/install-tools $(DEMO_SETS)
	@scripts/demo

# The tests compare versions, so they use the pinned ones.
test-tools:
	@scripts/install-tools test terraform tofu providers ansible-2.15 conftest fake-gcs-server gitea terragrunt
	@scripts/install-tools tofu-1.9 $(addprefix terraform-,1.14 1.13 1.11 1.10 1.9 1.5 0.13)
	@scripts/install-system-packages

test: test-tools
	go test ./module/...
	$(TOOLS)/test/bin/pytest $(PYTEST_FLAGS)

test-quick: lint
	@scripts/install-tools test terraform providers
	go test ./module/...
	$(TOOLS)/test/bin/pytest -n 0 "tests/e2e/test_docs.py::test_the_commands_of_a_page[start]"

lint: export PATH := $(TOOLS)/lint/bin:$(TOOLS)/terraform/bin:$(PATH)
lint:
	@scripts/install-tools lint terraform
	go vet ./module/... ./plugins
	env golangci-lint run ./module/... ./plugins
	env ruff check
	env ruff format --check
	env mypy
	env shellcheck .ci/run scripts/* plugins/plugin_utils/launcher/*.sh
	env terraform fmt -check -recursive terraform_scripts tests
	env ANSIBLE_COLLECTIONS_PATH=$(CURDIR)/collections ansible-lint

dist: export PATH := $(TOOLS)/ansible/bin:$(PATH)
dist:
	@scripts/install-tools ansible
	scripts/build-dist dist

bench: test-tools
	cd tests && $(TOOLS)/test/bin/python -m bench $(BENCH)
