import pytest


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    """An empty disk cache of the test's own."""
    folder = tmp_path / "cache"
    monkeypatch.setenv("GCBACKEND_CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
