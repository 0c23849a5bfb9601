import pytest
from hypothesis import HealthCheck, settings
from sklearn.datasets import load_sample_image

settings.register_profile(
    "quick",
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def photo():
    return load_sample_image("china.jpg")[::2, ::2].copy()


@pytest.fixture(scope="session")
def flower():
    return load_sample_image("flower.jpg")[::2, ::2].copy()
