import pytest


@pytest.fixture
def archive(make_archive):
    return make_archive({"store.replicas": ["replica"], "compute.workers": 1})
