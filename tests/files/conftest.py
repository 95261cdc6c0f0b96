import pytest

from tests.files.support import Outcome


@pytest.fixture
def read(tmp_path):
    def read(content, name="in.csv", **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Outcome(tmp_path / name, **settings)

    return read
