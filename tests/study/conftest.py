from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_folder():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("MNIST and Grimm are not beside the checkout")
    return folder
