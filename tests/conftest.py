import pytest

from tests.harness import Stack

pytest.register_assert_rewrite("tests.helpers")


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """A real Redis, API and worker, shared by the tests that do them no harm."""
    with Stack(tmp_path_factory.mktemp("service")) as stack:
        yield stack.up()
