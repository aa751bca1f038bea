"""The LLM author against a real Ollama and a tiny model. It shows the protocol, and nothing of quality."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest
from helpers import ROOT
from huggingface_hub import hf_hub_download

from qglight.io.reader import read_rows

PROGRAM = shutil.which("ollama", path=f"{ROOT / '.venv/ollama/bin'}{os.pathsep}{os.environ['PATH']}")
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
FILES = """config.json generation_config.json model.safetensors special_tokens_map.json tokenizer.json
    tokenizer_config.json"""
MODELFILE = '''FROM .
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER seed 1
PARAMETER num_thread 1
'''
TEXT = """# The Suez Canal

The Suez Canal opened in 1869. It links the Mediterranean Sea with the Red Sea.

Ferdinand de Lesseps led the company that built it.
"""

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not PROGRAM, reason="there is no ollama: `make test-slow` installs it with micromamba"
    ),
]


@pytest.fixture
def ollama(tmp_path):
    """The address of a server with the model "tiny", and "cramped", which is that with a context of 256 tokens."""
    (folder := tmp_path / "model").mkdir()
    for name in FILES.split():
        shutil.copy(hf_hub_download(MODEL, name), folder / name)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"http://127.0.0.1:{free.getsockname()[1]}"
    variables = {
        "OLLAMA_HOST": address,
        "OLLAMA_NO_CLOUD": "1",
        "HOME": str(tmp_path),
        "PATH": os.environ["PATH"],
    }
    with subprocess.Popen([PROGRAM, "serve"], env=variables) as server:
        try:
            for _ in range(300):
                try:
                    httpx.get(address, trust_env=False)
                    break
                except httpx.TransportError:
                    time.sleep(0.2)
            for name, text in {
                "tiny": MODELFILE,
                "cramped": "FROM tiny\nPARAMETER num_ctx 256\nPARAMETER stop items",
            }.items():
                (folder / "Modelfile").write_text(text)
                subprocess.run(
                    [PROGRAM, "create", name], cwd=folder, env=variables, check=True, capture_output=True
                )
            yield address
        finally:
            server.terminate()
    shutil.rmtree(folder)
    shutil.rmtree(tmp_path / ".ollama")


def test_a_harvest_through_ollama(cli, ollama, monkeypatch):
    monkeypatch.setattr(
        "qglight.harvesting.authors.llm.chat._MAX_TOKENS", 250
    )  # so small a model may never stop
    Path("canal.md").write_text(TEXT)
    command = ["harvest", "canal.md", f"--llm-url={ollama}", "--llm-timeout=900", "--output=p.jsonl"]
    assert "not found" in cli(*command, "--llm=absent", status=2).err
    assert "tokens received" in cli(*command, "--llm=tiny").err
    assert {row.note for row in read_rows("p.jsonl", questions=True)} == {""}
    assert "context is too short" in cli(*command, "--llm=cramped", status=2).err
