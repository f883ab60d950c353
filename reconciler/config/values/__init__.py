"""Values as people spell them. Each reader takes text and returns the value or raises BadValue."""

from reconciler.config.problems import BadValue
from reconciler.config.values.cron import cron
from reconciler.config.values.dates import days, moment, once, until
from reconciler.config.values.names import host, job_name, rule
from reconciler.config.values.simple import boolean, choice, count, money
from reconciler.config.values.times import active_hours, duration, every, time_of_day, times
from reconciler.config.values.zones import zone

__all__ = [
    "BadValue",
    "active_hours",
    "boolean",
    "choice",
    "count",
    "cron",
    "days",
    "duration",
    "every",
    "host",
    "job_name",
    "moment",
    "money",
    "once",
    "rule",
    "time_of_day",
    "times",
    "until",
    "zone",
]
