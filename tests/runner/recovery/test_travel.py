"""A slot is served once, wherever the computer is taken."""

import time
from datetime import datetime

import pytest

from runner.wake import perform

HOUR, DAY = 3600, 86400
BERLIN_SEVEN = datetime.fromisoformat("2090-01-10T07:00+01:00").timestamp()


def words_in(zone, user, instant):
    user.env["TZ"] = zone
    try:
        return [line.word for line in user.wake("job", instant)]
    finally:
        time.tzset()


def test_flying_east_does_not_repeat_the_morning(user):
    user.apply({"job": {"at": "07:00", "command": "true"}})
    assert words_in("Europe/Berlin", user, BERLIN_SEVEN)[-1] == "OK"
    assert words_in("Europe/Helsinki", user, BERLIN_SEVEN + 6 * HOUR) == []
    assert words_in("Europe/Helsinki", user, BERLIN_SEVEN + 23 * HOUR) == ["OK"]


@pytest.mark.parametrize("zone", ["Europe/Helsinki", "Pacific/Kiritimati", "America/New_York"])
def test_a_reminder_is_not_given_again_in_another_zone(user, zone):
    user.apply({"job": {"once": "2090-01-10 07:00", "command": "true"}})
    assert words_in("Europe/Berlin", user, BERLIN_SEVEN) == ["OK"]
    assert words_in(zone, user, BERLIN_SEVEN + 40 * DAY) == []


@pytest.mark.parametrize("zone", ["Europe/Helsinki", "America/New_York"])
def test_a_run_that_died_before_the_flight_is_not_repeated_after_it(user, zone, monkeypatch):
    def die(*_):
        raise SystemExit

    user.apply({"job": {"once": "2090-01-10 07:00", "command": "true"}})
    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr(perform, "_work", die)
        words_in("Europe/Berlin", user, BERLIN_SEVEN)
    assert words_in(zone, user, BERLIN_SEVEN + 12 * HOUR) == ["FAIL"]
