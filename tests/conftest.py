import gc
import shutil

import pytest

from lossgap.numerics.threads import one_thread
from tests.endpoint import Endpoint
from tests.harness import Stack
from tests.receiver import Receiver

pytest.register_assert_rewrite("tests.helpers")
Stack.forks = True


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under xdist a file stays in one process, and so do all that share the service."""
    sharing = {item.path for item in items if "service" in getattr(item, "fixturenames", ())}
    for item in items:
        group = "service" if item.path in sharing else f"{item.path.parent.name}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    """Otherwise each full collection of garbage would walk all that the tests have imported."""
    gc.freeze()


@pytest.fixture(scope="session")
def receiver():
    with Receiver() as server:
        yield server


@pytest.fixture(scope="session")
def listed_endpoint():
    with Endpoint() as server:
        yield server


@pytest.fixture(scope="session")
def service(tmp_path_factory, receiver, listed_endpoint):
    """A real Redis, API and worker, shared by the tests that do them no harm.

    Starting one takes longer than most files of tests. For other settings, use `another_api`.
    """
    with Stack(tmp_path_factory.mktemp("service")) as stack:
        stack.start("redis")
        stack.settings |= receiver.settings
        stack.start("worker", model_hosts=listed_endpoint.host)
        yield stack.up("api")


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    """Idle threads of BLAS and OpenMP spin, and take the cores from the other tests."""
    with one_thread():
        yield


@pytest.fixture(autouse=True)
def _leave_the_service_idle(request):
    """So that the next test can count its own claims and bytes."""
    service = request.getfixturevalue("service") if "service" in request.fixturenames else None
    yield
    if service:
        service.until_idle()


@pytest.fixture(scope="module")
def browser():
    """The Chromium on PATH. Playwright runs an event loop, so it must not outlive its module."""
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """A tab of a desktop's size, whose scripts must not raise."""
    with browser.new_context(viewport={"width": 1200, "height": 800}) as context:
        context.set_default_timeout(120_000)
        errors = []
        context.on("weberror", lambda event: errors.append(event.error))
        yield context.new_page()
    assert errors == []
