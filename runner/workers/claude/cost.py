"""What a run is charged: what the CLI reports, else what its transcript shows, else its cap."""

import math

from runner.store.folder import JobFolder
from runner.workers.claude.events import Event, Events
from runner.workers.conversation import load_conversation

# Dollars for a million input tokens. Rounded up: a guess should err on the budget's side.
_INPUT_PRICES = {"haiku": 1.0, "sonnet": 3.0, "opus": 5.0}
_WEIGHTS = {
    "input_tokens": 1.0,
    "cache_creation_input_tokens": 2.0,
    "cache_read_input_tokens": 0.1,
    "output_tokens": 5.0,
}
_LONG_REPLY = {"output_tokens": 64_000}
"""Stands in for a reply that was cut off before its count came. Its thinking may be hidden."""


def cost_of(events: Events, cap: float, already_spent: float) -> tuple[float, str | None]:
    """The dollars, and a note if they are not the CLI's own figure.

    On a resumed conversation the CLI's total includes `already_spent` from earlier runs.
    """
    total = events.result.get("total_cost_usd")
    if isinstance(total, int | float) and math.isfinite(total) and total >= 0:
        return round(total - already_spent if total >= already_spent else total, 6), None
    if not events.usage and (events.retried or not events.has_begun):
        return 0.0, None
    replies = events.usage.values()
    if not replies or not all(_price(reply.model) for reply in replies):
        return cap, "the run reported no cost, so it is charged its cap"
    shown = sum(_dollars(reply.model, reply.tokens) for reply in replies)
    unseen = sum(_dollars(reply.model, _LONG_REPLY) for reply in replies if not reply.is_final)
    return round(shown + min(unseen, cap), 6), "the cost is estimated from the transcript"


def cost_of_dead_run(folder: JobFolder, events: Events, cap: float) -> float:
    if events.result_seen is None:
        # Claude Code carries on without its runner, and nothing records what it then spends.
        return max(cap, cost_of(events, cap, 0)[0])
    conversation = load_conversation(folder)
    resumed = conversation and conversation.id == events.init.get("session_id")
    return cost_of(events, cap, conversation.spent if conversation and resumed else 0)[0]


def _price(model: str) -> float:
    return next((price for family, price in _INPUT_PRICES.items() if family in model), 0.0)


def _dollars(model: str, tokens: Event) -> float:
    weighted = sum(int(tokens.get(kind) or 0) * weight for kind, weight in _WEIGHTS.items())
    return weighted * _price(model) / 1e6
