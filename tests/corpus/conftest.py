import pytest


@pytest.fixture
def save(tmp_path):
    """Write text (as UTF-8) or bytes under a temporary folder, and return the path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
