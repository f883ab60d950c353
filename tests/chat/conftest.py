import pytest

from tests.chat.phone import Phone
from tests.testbed.telegram import Telegram


@pytest.fixture
def telegram():
    with Telegram() as server:
        yield server


@pytest.fixture
def phone(user, telegram):
    return Phone(user, telegram)
