"""The top-level `chat`, which each of the file's jobs carries."""

import re
from collections.abc import Mapping

from reconciler.config.layers import Layer, Setting
from reconciler.config.problems import Problems, short
from runner.model import CHAT, SECRET_REFERENCE, BadAddress, Job, address_in


def with_chat(
    jobs: Mapping[str, Job], chat: Setting, problems: Problems, *, has_secrets: bool
) -> dict[str, Job]:
    layer: Layer = chat.value
    if CHAT in jobs:
        fix = f"Rename that job, and give it `was: {CHAT}` to keep its history."
        problems.report(chat.refused(f"needs the entry of the job that is named `{CHAT}`", fix))
    telegram, api = (layer.settings.get(key) for key in ("telegram", "api"))
    if telegram is None:
        if "telegram" not in layer.broken:
            problems.report(chat.refused("has no `telegram`", "Add `telegram: ${TELEGRAM}`."))
        return dict(jobs)
    if (reference := re.search(SECRET_REFERENCE, telegram.value)) and not has_secrets:
        fix = "Add `secrets: PATH` at the top level, naming a dotenv file that defines it."
        cause = f"uses `{short(reference[0])}`, but the file has no `secrets`"
        problems.report(telegram.refused(cause, fix))
    elif not reference:
        try:
            address_in(telegram.value)
        except BadAddress as error:
            cause, fix = error.problem
            problems.report(telegram.refused(cause, f"{fix[0].upper()}{fix[1:]}."))
    server = api.value if api else None
    return {name: job._replace(chat=telegram.value, chat_api=server) for name, job in jobs.items()}
