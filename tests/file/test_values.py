"""Values as people spell them."""

import pytest

from reconciler.config import values

SPELLINGS = [
    (values.duration, 5400, "90m|90 Minutes|1h30m|1h30|1h 30m|1.5h|1 hour and 30 mins|5400s"),
    (values.duration, 3600, "1h|hour|an hour|hourly|every hour|one hour|1\xa0hr."),
    (values.duration, 172800, "2d|two days|48 hrs"),
    (values.time_of_day, 450, "07:30|7:30|7:30am|7.30 a.m.|07.30|0730|7h30|07:30:00|07\uff1a30"),
    (values.time_of_day, 1170, "19:30|19.30|1930|7:30 PM|7:30\u202fpm|7:30p"),
    (values.time_of_day, 720, "noon|12 noon|12pm|12:00|1200"),
    (values.time_of_day, 0, "midnight|12am|00:00|0:00"),
    (values.times, (420, 1140), "7am, 7pm|19:00 and 07:00|7am & 7pm & 07:00"),
    (values.days, (0, 1, 2, 3, 4), "weekdays|Mon-Fri|M-F|monday to friday|mon \u2013 fri"),
    (values.days, (0, 1, 2, 3, 4), "business days|working days|every weekday|mo-fr"),
    (values.days, (5, 6), "weekend|sat, sun|Sat/Sun|Saturdays and Sundays|sat+sun|sat sun"),
    (values.days, (0, 4, 5, 6), "fri-mon"),
    (values.days, (1, 3), "tues, thurs|Tu Th"),
    (values.active_hours, (540, 1020), "09:00-17:00|9am to 5pm|9-17|0900-1700|9:00 \u2014 17:00"),
    (values.active_hours, (1080, 0), "18:00-24:00|6pm-midnight|18-24"),
    (values.active_hours, None, "always|00:00-24:00"),
    (values.moment, "2027-03-14T09:00:00", "2027-03-14 09:00|2027-03-14T09:00:00|2027/3/14 9am"),
    (values.moment, "2027-03-14T09:00:00", "14.03.2027 9:00|3/14/2027 9am|March 14th, 2027 at 9am"),
    (values.moment, "2027-03-14T09:00:00+00:00", "2027-03-14T09:00:00.000Z|14 Mar 2027 9am UTC"),
    (values.moment, "2027-03-14T09:00:00-05:30", "2027-03-14 09:00 -05:30|2027-03-14t09:00-0530"),
    (values.until, "2027-03-14T23:59:59", "2027-03-14|14 March 2027"),
    (values.until, 86_400_000, "1000d|1000 days|24000 hours"),
    (values.zone, "America/New_York", "America/New_York|america/new york"),
    (values.zone, "UTC", "utc|Z|\uff35\uff34\uff23"),
    (values.money, 0.5, "0.50|.5|$0.50|0.5 USD|US$ 0.50|0.500"),
    (values.money, 1200, "1200|$1,200.00|1200 dollars"),
    (values.cron, "0 9 * * mon-fri", "0  9 * * MON-FRI"),
]
REFUSALS = [
    (values.duration, "5|1.5", "has no unit"),
    (values.duration, "1M|1 month|2y", "months or years"),
    (values.duration, "|-5m|1:30|1,5h|30m 1h|soon|m", "not a duration"),
    (values.duration, "9999d", "longer than"),
    (values.every, "0|30s|90s", "whole number of minutes"),
    (values.every, "monday|weekday", "Use `days`"),
    (values.time_of_day, "7|7.30|11.15", "morning or evening"),
    (values.time_of_day, "24:00|7:60|13pm|0am", "not a time on the clock"),
    (values.time_of_day, "07:00:30", "Write `07:00`"),
    (values.time_of_day, "07:00 UTC|7am EST", "`timezone`"),
    (values.time_of_day, "07:00-09:00", "`active_hours`"),
    (values.days, "1-5|t|s|mon-|mon-fri except wed", "does not name days"),
    (values.days, "wensday", "Did you mean `wednesday`?"),
    (values.active_hours, "9-5|9:00-5:00|1:00-5:00pm|9-5pm", "morning or afternoon"),
    (values.active_hours, "9am-9am", "same time"),
    (values.moment, "01/02/2027|1.2.2027", "`2027-02-01` or `2027-01-02`"),
    (values.moment, "2027-02-30|14 Foo 2027", "not a date in the calendar"),
    (values.moment, "1/2/27|March 14|tomorrow", "with its year"),
    (values.once, "2027-03-14", "no time of day"),
    (values.until, "never|0", "write `none`"),
    (values.zone, "CET|Eastern Standard Time", "abbreviation"),
    (values.zone, "UTC+2|+02:00", "`Etc/GMT-2`"),
    (values.zone, "Berlin|Europe/Berlni", "`Europe/Berlin`?"),
    (values.zone, "../../etc/passwd|Europe", "not a time zone"),
    (values.money, "0,50|1,000|1.000", "decimals or thousands"),
    (values.money, "€5|-1|nan|1e3|50c", "US dollars"),
    (values.money, "0", "enabled: false"),
    (values.cron, "* * * *|0 0 9 * * *", "needs 5 fields"),
    (values.cron, "60 * * * *|0 0 30 2 *|*/0 * * * *", "impossible"),
    (values.cron, "0 0 L * *|0 0 * * 1#2", "does not read"),
    (values.cron, "*/90 * * * *", "use `every`"),
    (values.cron, "@reboot|daily", "`@daily`"),
]


@pytest.mark.parametrize(("read", "value", "texts"), SPELLINGS)
def test_each_spelling_has_the_same_value(read, value, texts):
    assert {text: read(text) for text in texts.split("|")} == dict.fromkeys(texts.split("|"), value)


@pytest.mark.parametrize(("read", "texts", "advice"), REFUSALS)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_cause(read, texts, advice):
    for text in texts.split("|"):
        with pytest.raises(values.BadValue) as caught:
            read(text)
        assert advice in str(caught.value), text


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("Wirte", "Write"), ("Webfetch", "WebFetch"), ("websearch", "WebSearch"), ("Bsh(ls)", "Bash")],
)
def test_a_misspelt_tool_is_refused(typed, meant):
    with pytest.raises(values.BadValue) as refused:
        values.rule(typed)
    assert f"Did you mean `{meant}`?" in str(refused.value)


@pytest.mark.parametrize("text", ["grep", "read", "Rscript", "Get-Item", "TaskOutput", "Monitor"])
def test_commands_and_other_tools_are_not_taken_for_slips(text):
    assert values.rule(text) == text
