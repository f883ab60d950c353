"""The desktop's own notifications. The text is only ever an argument or a variable."""

import sys
from collections.abc import Sequence
from html import escape

from runner.process.programs import arguments_of

ALERT_SECONDS = 25
# Without Script Editor's permission a banner is dropped, with no error. An alert needs no
# permission, and osascript prints whether it was clicked.
_APPLESCRIPT = f"""on run argv
display notification (item 2 of argv) with title (item 1 of argv)
display alert (item 1 of argv) message (item 2 of argv) giving up after {ALERT_SECONDS}
end run"""
# A toast needs a registered application, so it borrows PowerShell's. Constrained Language Mode
# forbids toasts; the editions of Windows that enforce it have `msg`, which shows a message box.
_TOAST = r"""
if ($ExecutionContext.SessionState.LanguageMode -ne 'FullLanguage') {
    msg $env:USERNAME /time:86400 (" $env:HEARTBEAT_TITLE`: $env:HEARTBEAT_MESSAGE " -replace '"', "'")
    exit 0
}
$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]
$toast = $manager::GetTemplateContent('ToastText02')
$fields = $toast.GetElementsByTagName('text')
$fields.Item(0).InnerText = $env:HEARTBEAT_TITLE
$fields.Item(1).InnerText = $env:HEARTBEAT_MESSAGE
$application = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'
$manager::CreateToastNotifier($application).Show([Windows.UI.Notifications.ToastNotification]::new($toast))
"""  # noqa: E501


def desktop_command(title: str, text: str) -> tuple[Sequence[str], dict[str, str]]:
    """The arguments, and the variables that they need."""
    if sys.platform == "win32":
        return arguments_of(_TOAST), {"HEARTBEAT_TITLE": title, "HEARTBEAT_MESSAGE": text}
    if sys.platform == "darwin":
        return ["osascript", "-e", _APPLESCRIPT, title, text], {}
    # Notification daemons read the body as markup, and notify-send acts on backslashes.
    body = escape(text, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=heartbeats", "--", title, body], {}


def why_unseen(answer: str) -> str | None:
    """By what the desktop's command printed, when it ended well."""
    if sys.platform == "darwin" and "gave up:false" not in answer:
        return "nobody clicked its alert, so it will be shown again"
    return None
