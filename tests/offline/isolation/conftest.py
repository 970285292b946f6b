import pytest

from support.files import Files
from support.neighbours import ACME_PROD, SIDE_BY_SIDE


@pytest.fixture
def files(tmp_path):
    files = Files(tmp_path, SIDE_BY_SIDE)
    files.write("acme-prod", ACME_PROD)
    return files
