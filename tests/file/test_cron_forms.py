"""`cron` means what it means to Debian's cron."""

import subprocess
from datetime import date, timedelta

import pytest

from reconciler.editing.importing.times import schedule_keys
from reconciler.words import schedule_in_words
from renderers.cron.times import read_times
from runner.model.schedule import Schedule
from tests.file.reading import job
from tests.testbed.sandbox import under
from tests.testbed.user import eventually

YEAR = [date(2027, 1, 1) + timedelta(days) for days in range(365)]


def days_of(schedule):
    return [day for day in YEAR if schedule.minutes_on(day)]


@pytest.mark.parametrize(
    ("days", "rule", "words"),
    [
        ("*/100,1-7 * 1", lambda d: d.day < 8 and d.weekday() == 0, "the first Mon of the month"),
        ("8-14 * */9", lambda d: 7 < d.day < 15 and d.weekday() == 6, "the second Sun of"),
        ("*/40 * fri", lambda d: (d.day, d.weekday()) == (1, 4), "Fri, if it is day 1 of"),
        ("21,22,23,31 * *", lambda d: d.day in (21, 22, 23, 31), "21st, the 22nd, the 23rd, and"),
        ("31 * *", lambda d: d.day == 31, "31st"),
        ("1,*/100 * 1", lambda d: d.day == 1 or d.weekday() == 0, "Monday"),
    ],
)
def test_a_form_has_its_days_its_words_and_survives_import(days, rule, words):
    schedule = job(f"cron: 0 8 {days}").schedule
    assert days_of(schedule) == list(filter(rule, YEAR))
    assert words in schedule_in_words(schedule)
    imported = job(f"cron: {schedule_keys(read_times(schedule.cron))['cron']}").schedule
    assert days_of(imported) == days_of(schedule)


@under("cron", CRON_FAKETIME="@2027-02-02 07:00:00 x120")
def test_the_real_cron_fires_for_the_same_forms(tmp_path):
    forms = [
        *("*/100,1-7 * 2", "*/100,1-7 * 1", "*/100,8-14 * 2", "1-7 * */9", "1-7 * */9,2"),
        *("8,*/100 * 2", "*/2 * 2", "2-2/5 feb-MAR tue", "02 */40,2 *", "3 * 0-7/2", "* * 7,1"),
    ]
    lines = [f"* * {form} touch {tmp_path}/{n}\n" for n, form in enumerate(forms)]
    lines.append(f"* * * * * echo >>{tmp_path}/minutes\n")
    subprocess.run(["crontab", "-"], input="".join(lines), text=True, check=True)
    eventually(lambda: (m := tmp_path / "minutes").exists() and m.stat().st_size > 3, 60)
    fired = [form for n, form in enumerate(forms) if (tmp_path / str(n)).exists()]
    read = {form: Schedule(cron=job(f"cron: 0 8 {form}").schedule.cron) for form in forms}
    assert fired == [form for form in forms if read[form].minutes_on(date(2027, 2, 2))]
    assert 0 < len(fired) < len(forms)
