import os
import ssl

import pytest
import trustme

from chat.backends.connect import connect
from chat.config.settings import Settings
from tests.support.real import real_llamacpp, real_ollama  # noqa: F401
from tests.support.server import Replay


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with Replay(rate=100_000) as server:
        yield server


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def secure_server(authority, tmp_path, monkeypatch):
    """It speaks HTTPS, with a certificate that OpenSSL is told to trust."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with Replay(rate=100_000, tls=context) as server:
        yield server


@pytest.fixture
async def dial():
    backends = []

    def dial(host, **settings):
        backends.append(connect(Settings(host=host, **settings)))
        return backends[-1]

    yield dial
    for backend in backends:
        await backend.close()
