"""Fixtures for the real servers that `.ci/real-servers` starts."""

import os
from typing import NamedTuple

import pytest


class RealServer(NamedTuple):
    url: str
    model: str


def _server(variable, name):
    if not (os.getenv(variable) and os.getenv("OLLARK_TEST_MODEL")):
        pytest.skip(f"needs a real {name}: run `.ci/real-servers pytest`")
    return RealServer(os.environ[variable], os.environ["OLLARK_TEST_MODEL"])


@pytest.fixture
def real_ollama():
    return _server("OLLARK_TEST_OLLAMA", "Ollama")


@pytest.fixture
def real_llamacpp():
    return _server("OLLARK_TEST_LLAMACPP", "llama.cpp server")
