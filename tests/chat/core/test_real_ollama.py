"""The whole command against a real server and model."""

import pytest

from tests.support.real import real_ollama  # noqa: F401


@pytest.fixture
def real(ollark, real_ollama, home):  # noqa: F811
    ollark.env = {"OLLAMA_HOST": real_ollama.url, "OLLARK_MODEL": real_ollama.model}
    (home / "config.toml").write_text("[options]\ntemperature = 0\nnum_predict = 60\n")
    return ollark


def test_an_answer_and_a_resume(real):
    assert "Paris" in real("-s", "real", "What is teh capital of France?").stdout
    assert real.events("-r", "re", "And of Italy?")[-1]["tokens"] > 0
    stored = real.stored("real")
    assert [message["role"] for message in stored] == ["user", "assistant"] * 2
    assert stored[0]["content"] == "What is the capital of France?"


def test_a_large_input_raises_the_window(real):
    done = real("--num-ctx", "256", "What is this about?", input="The sky is blue. " * 80)
    assert "Raised the context window to 1,024" in done.stderr
    assert done.stdout.strip()


def test_an_unknown_model(real):
    done = real("-m", "no-such-model", "hi")
    assert (done.returncode, "no-such-model" in done.stderr) == (1, True)
