"""Text on its way into a template. The templates escape everything that is not `Markup`."""

import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from markupsafe import Markup

from reconciler.jobs.timeline import mark_of
from reconciler.ui.reports import from_markdown
from reconciler.views.changes import file_name, undo_verb, visible, why_left
from reconciler.words import moment_in_words, short_path, when_in_words
from runner.model import counted, dollars, printable
from runner.model.keys import job_gates


def harmless(value: object) -> object:
    """Escaping leaves colour codes, and the marks that reorder the text around them."""
    return printable(value) if type(value) is str else value


def with_code(text: str, tick: str = "") -> Markup:
    """Sets `quoted` parts as code. A user's command may hold backticks, so there they are kept."""
    parts = re.split(r"`([^`\n]+)`", printable(text))
    code = Markup("<code>{0}{1}{0}</code>")
    return Markup().join(code.format(tick, part) if n % 2 else part for n, part in enumerate(parts))


def moment(when: str | float) -> str:
    """Of a line's time, or of an instant."""
    local = datetime.fromisoformat(when) if isinstance(when, str) else datetime.fromtimestamp(when)
    return moment_in_words(local, date.today())


FILTERS: dict[str, Callable[..., Any]] = {
    "file_name": file_name,
    "undo_verb": undo_verb,
    "visible": visible,
    "why_left": why_left,
    "gates": job_gates,
    "code": with_code,
    "counted": counted,
    "dollars": dollars,
    "kind": mark_of,
    "markdown": from_markdown,
    "moment": moment,
    "when": when_in_words,
    "short_path": short_path,
}
