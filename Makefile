# Every task installs what it needs, without root. `make help` lists them.

VENV ?= .venv
BIN := $(VENV)/bin
TOOLS := .tools/bin
CLUSTER_NATS := $(TOOLS)/nats-server-2.15

# The first of these that is 3.11 or later. Choose another with `make PYTHON=...`.
# The system's comes first: it is built with profile-guided optimisation, and pyenv's is not.
PYTHON ?= $(shell for python in /usr/bin/python3 python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import tomllib' 2>/dev/null && echo $$python && break; done)

# Tests start hundreds of processes, and without cached bytecode each compiles the project again.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.PHONY: help run test test-slow test-postgres test-spades test-node test-install test-languages test-kubernetes simulate aged-hall chaos chaos-short drills failover bench bench-peak bench-soak bench-overload bench-sync bench-turns bench-spectators bench-signing bench-archive bench-dumping bench-idle bench-feed bench-lobby test-browser lint lint-page release-protos release-hall format protos install tools kubernetes-tools lock clean

help: ## List the tasks
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

run: protos ## Start a hall on this computer (ARGS go to `cardhall up`)
	@exec $(BIN)/cardhall up $(ARGS)

QUICK := not (browser or slow or chaos or drill or postgres or kubernetes or upgrade)

test: protos ## Run the tests (ARGS go to pytest)
	$(BIN)/pytest -n 3 --dist loadfile -m "$(QUICK)" $(ARGS)

test-slow: protos $(CLUSTER_NATS) ## Run the tests that take too long for `make test` and have no other task
	$(BIN)/pytest -n 3 --dist loadfile -m "slow and not (browser or chaos or postgres)" \
		--ignore tests/test_install.py --ignore tests/test_other_languages.py --deselect $(RACING_WRITERS) $(ARGS)

test-postgres: protos ## Run the tests that need PostgreSQL, on servers that they start themselves
	$(BIN)/pytest -n 3 --dist loadfile -m "postgres and not chaos" $(ARGS)

test-spades: protos ## Install the Spades example beside the environment, and run its tests
	rm -rf build/spades
	$(BIN)/uv pip install --quiet --python $(BIN)/python --target build/spades \
		--no-deps --no-build-isolation --no-cache examples/spades
	PYTHONPATH=$(CURDIR)/build/spades $(BIN)/pytest examples/spades/tests $(ARGS)

test-node: protos pack-sdk ## Install the TypeScript SDK elsewhere, and play through failures (needs npm)
	$(BIN)/pytest sdk/typescript/tests $(ARGS)

pack-sdk: node_modules ## Pack the TypeScript SDK as dist/cardhall-client.tgz (needs npm)
	rm -rf sdk/typescript/dist && mkdir -p dist
	mv $$(npm pack --silent --workspace sdk/typescript) dist/cardhall-client.tgz

test-install: protos ## Install the hall and the SDK elsewhere, as wheels and from the last commit
	$(BIN)/pytest tests/test_install.py $(ARGS)

test-languages: protos $(TOOLS)/buf $(TOOLS)/grpc_csharp_plugin ## Generate Go, Java and C#, and compile the first two (Debian)
	$(BIN)/pytest tests/test_other_languages.py $(ARGS)

test-kubernetes: protos $(CLUSTER_NATS) kubernetes-tools ## Build the image, run the manifests' pods, and check the alerts (Debian, as root)
	$(BIN)/pytest -n 2 --dist loadfile tests/deploy $(ARGS)

simulate: protos ## Simulate table servers under faults (SEEDS=1000 runs many, SEED=17 one again)
	$(BIN)/python -m tests.simulation $(if $(SEED),--seed $(SEED),$(if $(SEEDS),--seeds $(SEEDS)))

RACING_WRITERS := \
	tests/log/test_cluster.py::test_of_two_writers_racing_on_a_replicated_stream_exactly_one_wins
CHAOS := tests/chaos $(RACING_WRITERS)

aged-hall: protos $(CLUSTER_NATS) ## Make a hall with 3 GB of log and a million matches in AGED=FOLDER
	$(BIN)/python -m tests.chaos.aged $(or $(AGED),$(error Name its folder, as in AGED=build/aged)) $(ARGS)

ifdef AGED
$(AGED):
	$(MAKE) aged-hall ARGS=
endif

chaos: protos $(CLUSTER_NATS) | $(AGED) ## Kill, freeze, cut the network and step clocks under load, and check the promises (TABLES=, FAULTS=, CUTS=, BETWEEN=, SEED=, AGED=)
	CHAOS_TABLES=$(or $(TABLES),200) CHAOS_FAULTS=$(or $(FAULTS),100) CHAOS_SEED=$(SEED) CHAOS_AGED=$(AGED) \
		CHAOS_CUTS=$(or $(CUTS),33) CHAOS_BETWEEN="$(BETWEEN)" $(BIN)/pytest $(CHAOS) $(ARGS)

chaos-short: protos $(CLUSTER_NATS) ## The same with few tables and faults, and without the lobby's storm
	CHAOS_TABLES=$(TABLES) CHAOS_FAULTS=$(FAULTS) CHAOS_SEED=$(SEED) CHAOS_CUTS=$(CUTS) CHAOS_BETWEEN="$(BETWEEN)" \
		$(BIN)/pytest -n 2 --dist loadfile $(CHAOS) --ignore tests/chaos/test_lobby_storm.py $(ARGS)

drills: protos ## Rehearse the runbook: restarts, a rollout, a restore, a lost log and a full one
	$(BIN)/pytest -n 2 --dist worksteal --timeout 400 tests/drills $(ARGS)

.PHONY: upgrade
upgrade: protos ## Upgrade a hall of the last release in mid-round, by the changelog (needs git's history)
	$(BIN)/pytest -n 0 -s tests/upgrade $(ARGS)

failover: protos $(CLUSTER_NATS) | $(AGED) ## Measure how long play pauses when tables change servers (TABLES=1000, AGED=)
	$(BIN)/python -m tests.chaos.failover --tables $(or $(TABLES),1000) $(AGED:%=--aged %)

# The rivals keep nothing, and the others measure the services. `make bench-sync` measures the disk.
bench bench-peak bench-soak bench-overload bench-turns bench-spectators: export CARDHALL_LOG_SYNC ?= false

bench: protos bench/peers/node_modules ## Compare with Colyseus and boardgame.io (RUNS=3, SECONDS=10)
	$(BIN)/python -m bench.compare $(RUNS:%=--runs %) $(SECONDS:%=--seconds %) $(ARGS)

bench/peers/node_modules: bench/peers/package.json
	cd bench/peers && npm install --no-audit --no-fund && touch node_modules

bench-peak: protos ## Hold the peak's tables, and adopt them after kill -9 (TABLES=100000)
	$(BIN)/python -m bench.peak $(TABLES:%=--tables %) $(ARGS)

bench-soak: protos ## Watch memory and the log as tables and connections come and go (MINUTES=15)
	$(BIN)/python -m bench.soak $(MINUTES:%=--minutes %) $(ARGS)

bench-overload: protos ## Offer twice the load that a hall can carry, then take it away
	$(BIN)/python -m bench.overload $(ARGS)

bench-sync: protos $(CLUSTER_NATS) ## Measure what syncing the log costs, on one node and on three
	$(BIN)/python -m bench.sync $(ARGS)

bench-turns: protos ## Compare CPU with another checkout's (OTHER=its/.venv/bin/cardhall)
	$(BIN)/python -m bench.turns $(OTHER) $(ARGS)

bench-spectators: protos ## Measure what 1,000 spectators at one table cost the others
	$(BIN)/python -m bench.spectators $(ARGS)

bench-signing: protos ## Measure what signing a round costs
	$(BIN)/python -m bench.signing

bench-archive: protos ## Measure the archive's bytes for a round, with and without its hashes
	$(BIN)/python -m bench.archive $(ARGS)

bench-dumping: protos ## Measure how often the desk flags planted dumping, and honest play
	$(BIN)/python -m bench.dumping $(ARGS)

bench-idle: protos ## Measure the CPU of a local hall at which nobody plays
	$(BIN)/python -m bench.idle $(ARGS)

bench-feed: protos ## Measure the feed's events a second, and what it adds to scoring's CPU
	$(BIN)/python -m bench.feed $(ARGS)

bench-lobby: protos ## Measure joins a second and the time to a seat (ARGS=--help for options)
	$(BIN)/python -m bench.lobby $(ARGS)

test-browser: protos node_modules ## Run the card room's tests in Chromium (needs npm, for axe)
	$(BIN)/pytest -n 2 --dist worksteal tests/browser -m "browser and not other_browsers" $(ARGS)

.PHONY: test-other-browsers
test-other-browsers: protos ## Play one round in Firefox and one in WebKit (see docs/browser.md)
	$(BIN)/pytest -n 0 tests/browser -m other_browsers $(ARGS)

BUNDLE := web/cardhall_web/page/sdk.js

sdk: build/sdk.js ## Generate the TypeScript SDK's types, and bundle it for the card room (needs npm)
	cp $< $(BUNDLE)

.PHONY: sdk pack-sdk build/sdk.js
build/sdk.js: node_modules
	npm run --silent --workspace sdk/typescript generate
	npm run --silent --workspace sdk/typescript bundle -- --outfile=$(CURDIR)/$@

lint-page: build/sdk.js ## Check the SDK's and the card room's types and style, and the bundle (needs npm)
	@cmp --silent $< $(BUNDLE) || { echo "$(BUNDLE) is out of date. Run: make sdk" >&2; exit 1; }
	node_modules/.bin/tsc --project sdk/typescript --noEmit
	node_modules/.bin/tsc
	node_modules/.bin/biome ci --error-on-warnings

node_modules: package-lock.json
	npm ci --no-audit --no-fund
	@touch $@

lint: protos $(TOOLS)/buf ## Check style, types, imports and the protos
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(TOOLS)/buf lint protos
	$(TOOLS)/buf format protos --diff --exit-code
	for released in tests/stored/protos-*.binpb.gz; do $(TOOLS)/buf breaking protos --against $$released || exit; done

release-protos: install $(TOOLS)/buf ## Store this version's protos, for `make lint` to hold later ones to
	$(TOOLS)/buf build protos --exclude-source-info --output tests/stored/protos-$$($(BIN)/uv version --short).binpb.gz

release-hall: protos ## Store a small hall of this version, for every later release to open
	$(BIN)/python scripts/store_hall.py
	$(BIN)/pytest tests/stored/test_released_halls.py

format: install $(TOOLS)/buf ## Format the code and the protos
	$(BIN)/ruff check --select I --fix
	$(BIN)/ruff format
	$(TOOLS)/buf format protos --write

protos: install ## Generate the Python code for protos/
	@$(BIN)/python scripts/generate_protos.py

install: ## Make or update the virtual environment
	@$(or $(PYTHON),$(error cardhall needs Python 3.11 or later)) scripts/install.py $(VENV)

tools: $(TOOLS)/buf $(TOOLS)/grpcurl $(TOOLS)/grpc_csharp_plugin $(CLUSTER_NATS) ## Fetch buf, grpcurl, gRPC's C# plugin and the clusters' nats-server into .tools/bin

kubernetes-tools: $(addprefix $(TOOLS)/,kubectl kube-apiserver etcd promtool)

$(TOOLS)/buf:
	scripts/install_tool.sh buf 1.66.0 @bufbuild/buf

$(TOOLS)/grpcurl:
	scripts/install_tool.sh grpcurl 1.9.3

$(TOOLS)/grpc_csharp_plugin:
	CONDA_PACKAGE=libgrpc scripts/install_tool.sh grpc_csharp_plugin 1.83.1

$(TOOLS)/kubectl:
	CONDA_PACKAGE=kubernetes-client scripts/install_tool.sh kubectl 1.34.3

$(TOOLS)/kube-apiserver:
	CONDA_PACKAGE=kubernetes-server scripts/install_tool.sh kube-apiserver 1.34.3

$(TOOLS)/etcd:
	scripts/install_tool.sh etcd 3.4.16

$(TOOLS)/promtool: | install
	$(BIN)/python scripts/install_debian_tool.py $@ promtool trixie

# No stable Debian has 2.15. If sid moves on, the tests run its newer release.
$(CLUSTER_NATS): | install
	$(BIN)/python scripts/install_debian_tool.py $@ nats-server sid

lock: ## Pin the dependencies in requirements.lock (ARGS=--upgrade for the newest)
	@test -x $(BIN)/uv || $(MAKE) --no-print-directory install
	$(BIN)/uv pip compile pyproject.toml --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock $(ARGS)

clean: ## Remove what was installed, generated or cached; a hall's data stays
	rm -rf $(VENV) .tools node_modules sdk/typescript/dist sdk/typescript/src/gen build dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache
	find protos -name '*_pb2*' -type f -delete
	find . -name __pycache__ -type d -prune -exec rm -rf {} +
