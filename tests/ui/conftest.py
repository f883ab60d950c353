import pytest
from playwright.sync_api import expect

from tests.ui.served import Served, launched, watched_page

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    """Playwright keeps an event loop running in this thread, which must not outlast these tests."""
    with launched(request.param) as started:
        yield started


@pytest.fixture
def served(user):
    with Served(user) as running:
        yield running


@pytest.fixture
def page(browser, served):
    with watched_page(browser, served) as watched:
        yield watched
