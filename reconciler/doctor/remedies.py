"""Where to look when a scheduler holds an entry and yet its job does not work."""

import sys

from renderers.entry import PREFIX

_NOT_STARTING = {
    "schtasks": (
        "stay signed in to Windows, check that the Task Scheduler service is running, and that no "
        "antivirus program or company policy blocks pythonw.exe. With Enable All Tasks History on "
        "in Task Scheduler, Event Viewer (TaskScheduler > Operational) shows each try of {entry}"
    ),
    "launchd": (
        "switch Python on in System Settings > General > Login Items, and stay logged in at the "
        "screen. Console shows each try of {entry}, in launchd.log under Log Reports"
    ),
    "systemd": (
        "see `journalctl --user -u {entry}`. After a logout, timers fire only with "
        "`loginctl enable-linger`"
    ),
    "cron": (
        "see cron's log (`journalctl -t CRON`, or /var/log/syslog). cron skips an account that "
        "has expired or that /etc/security/access.conf shuts out. Restart it if the time zone "
        "has changed since it started"
    ),
    "builtin": "keep `heartbeats start` running, and read what it prints",
}
_MAC_CRON = "give /usr/sbin/cron Full Disk Access in System Settings, or use `scheduler: launchd`"
_HIDDEN_SIGN_IN = {
    "schtasks": "a task sees only the sign-in of this Windows account, and not one made in WSL",
    "launchd": "a background job may be refused the keychain, where Claude Code keeps its sign-in",
}
GIVE_A_TOKEN = (
    "run `claude setup-token`, put the token in the `secrets` file as CLAUDE_TOKEN=..., and add "
    "`CLAUDE_CODE_OAUTH_TOKEN: ${CLAUDE_TOKEN}` to `env` under `defaults`"
)


def for_not_starting(scheduler: str, job: str) -> str:
    if scheduler == "cron" and sys.platform == "darwin":
        return _MAC_CRON
    return _NOT_STARTING[scheduler].format(entry=PREFIX + job)


def for_sign_in(scheduler: str) -> str:
    usual = "a job gets no token or key from your shell"
    if scheduler == "cron" and sys.platform == "darwin":
        usual = "cron cannot open the keychain"
    why = _HIDDEN_SIGN_IN.get(scheduler, usual)
    return f"if `claude` works in your terminal, the cause may be that {why}. Then {GIVE_A_TOKEN}"
