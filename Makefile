PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
SPACY_PIPELINES := en_core_web_sm en_core_web_lg

.PHONY: setup demo test english browser test-slow test-oldest bench model t5 selector judge author options

setup: .venv/ready

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --constraint constraints.txt --editable '.[meteor,dev]'
	touch $@

demo: setup
	$(BIN)/qglight fit --config demo.yaml
	$(BIN)/qglight test --no-meteor
	@for answer in "Roald Amundsen" "December 1911" "52"; do \
		printf '%-16s' "$$answer"; \
		$(BIN)/qglight generate --model "$$(ls -dt runs/*-demo* | head -n 1)" --answer "$$answer" --context \
			"Roald Amundsen reached the South Pole in December 1911. The expedition took 52 dogs." || exit; \
	done

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --quiet

# spaCy's tagger and word vectors: from its own download if that can be reached, and else from conda-forge.
english: $(SPACY_PIPELINES:%=.venv/%.ready)

.venv/en_%.ready: | setup
	$(BIN)/python -c 'import en_$*' 2>/dev/null || $(BIN)/python -m spacy download en_$* 2>/dev/null || { \
		micromamba create --yes --quiet --no-deps --prefix $(CURDIR)/.venv/conda -c conda-forge spacy-model-en_$* && \
		cp -r .venv/conda/en_$** "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')" && \
		rm -r .venv/conda; }
	touch $@

# W&B's sweep schema comes in a package that pins an old numpy, so it gets a folder of its own.
.venv/sweeps: | setup
	$(PIP) --no-warn-conflicts --target $@ sweeps==0.3.0

# Anki's own importer reads our decks in a test.
.venv/anki: | setup
	$(PIP) --no-warn-conflicts --target $@ anki

# The page's test drives Chromium: the one on the PATH, else Debian's if we may install it, else Playwright's.
browser: setup
	command -v chromium || command -v google-chrome || \
		{ apt-get update -qq && apt-get install -qq --yes --no-install-recommends chromium; } >/dev/null 2>&1 || \
		$(BIN)/playwright install chromium

# A real server for the LLM author's test, which skips where there is neither this nor an ollama on the PATH.
.venv/ollama: | setup
	-command -v ollama || micromamba create --yes --quiet --prefix $(CURDIR)/$@ -c conda-forge 'ollama=0.24.0=cpu*'

test-slow: english browser .venv/ollama .venv/anki .venv/sweeps
	$(BIN)/pytest --quiet -m slow

# The quick tests on the lowest versions that pyproject.toml allows. That torch is a download of several GB.
test-oldest: setup
	$(PIP) uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/oldest
	$(BIN)/uv pip install --quiet --python .venv/oldest --resolution lowest-direct --editable '.[meteor]'
	$(BIN)/uv pip install --quiet --python .venv/oldest beautifulsoup4 httpx hypothesis pytest reportlab
	.venv/oldest/bin/pytest --quiet

# OpenNMT-py pins an old torch, so it is installed without its requirements and runs on ours.
.peer: | setup
	$(PIP) --no-deps --target $@ OpenNMT-py==3.5.1 configargparse pyonmttok pyahocorasick rapidfuzz waitress \
		ctranslate2 fasttext-wheel

bench: english .peer
	$(if $(SQUAD),,$(error Name a SQuAD file: make bench SQUAD=train-v1.1.json))
	$(BIN)/python -m benchmarks.speed $(SQUAD)

# The rest rebuild the weights inside the package. A fit that was stopped goes on where it was.
WORK := runs/bundled
TOOLS := $(BIN)/python -m tools --squad $(or $(SQUAD),rajpurkar/squad) --prose $(or $(PROSE),runs/prose) --work $(WORK)

# $(call fit,NAME,FLAGS) trains on $(WORK)/NAME-rows, and exports to $(WORK)/NAME.
define fit
$(BIN)/qglight fit --run $(WORK)/$1-run $(if $(wildcard $(WORK)/$1-run),--resume,$2 \
	--data.train $(WORK)/$1-rows/train.jsonl --data.val $(WORK)/$1-rows/val.jsonl \
	--data.test $(or $3,$(WORK)/$1-rows/val.jsonl))
$(BIN)/qglight export $(WORK)/$1-run $(WORK)/$1
endef

model: english
	$(TOOLS) squad_rows
	$(call fit,squad,--config squad-fast.yaml --trainer.max_epochs 8 --trainer.max_time 00:00:58:00 \
		--trainer.check_val_every_n_epoch 2,$(or $(SQUAD_DEV),rajpurkar/squad:validation))
	cp $(WORK)/squad/* qglight/assets/squad/

t5: setup
	$(TOOLS) t5_rows
	$(call fit,t5,--config squad-t5.yaml --trainer.max_time null)
	cp $(WORK)/t5/* qglight/assets/t5/

selector: english
	$(TOOLS) selector

# One recipe makes both: the teacher scores a draft author's questions, and both learn from its scores.
judge: author

author: setup
	$(TOOLS) draft_rows
	$(call fit,draft,--config author.yaml --init qglight:t5 --trainer.max_epochs 2 --data.batch_size 48 \
		--model.optimizer.lr 0.0012)
	$(TOOLS) pool
	$(TOOLS) teacher
	$(TOOLS) ground
	$(TOOLS) judge
	$(TOOLS) second_rows
	$(call fit,second,--config author.yaml --init $(WORK)/draft --trainer.max_epochs 1 --data.batch_size 64 \
		--model.optimizer.lr 0.001)
	$(TOOLS) drill_rows
	$(call fit,author,--config author.yaml --init $(WORK)/second --trainer.max_epochs 1 --data.batch_size 12 \
		--model.optimizer.lr 0.0005)
	mkdir -p qglight/assets/author
	cp $(WORK)/author/* qglight/assets/author/

options: setup
	$(TOOLS) options_rows
	$(call fit,options,--config options.yaml)
	mkdir -p qglight/assets/options
	cp $(WORK)/options/* qglight/assets/options/
