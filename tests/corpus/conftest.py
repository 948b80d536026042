import pytest

from textkin.corpus import rows


@pytest.fixture
def save(tmp_path):
    """Write text (as UTF-8) or bytes under a temporary folder, and return the path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(params=["small", "large"])
def both_parsers(request, monkeypatch):
    """Large CSV files go through polars, from the line after the header."""
    if request.param == "large":
        monkeypatch.setattr(rows, "_LARGE_BYTES", 0)
        monkeypatch.setattr(rows, "_HEADER_BYTES", 1)
