"""The job folder: plain files, private to the user, replaced atomically."""

from runner.store.applied import (
    APPLY_LOCK_NAME,
    INDEX_NAME,
    Index,
    Listing,
    job_is_lost,
    listing_of,
    load_applied,
    load_deleted,
    save_applied,
    save_index,
    watchdog_folder,
)
from runner.store.chat import Fault, chat_folder, is_chat_folder, load_health
from runner.store.check import Use, answers_in, ask, why_unusable
from runner.store.controls import Request, asking_to_stop, load_hold, load_request, save_request
from runner.store.files import (
    MISSHAPEN,
    Damaged,
    TooNew,
    lines_back,
    make_folder,
    patiently,
    private,
    read_text,
    remove,
    replace,
)
from runner.store.folder import JobFolder, RunFolder, locked
from runner.store.history import events_back, recent_record, records_back, skim_back
from runner.store.home import state_home, unredirected
from runner.store.ledger import load_ledger
from runner.store.outbox import load_waiting
from runner.store.queue import load_queue
from runner.store.records import load_record, read_receipt
from runner.store.recovery import readable_index, whole_index
from runner.store.renames import Move, finish_renames, rename_folders
from runner.store.secrets import SecretError, Secrets, password_variables, without_seals
from runner.store.state import load_state

__all__ = [
    "APPLY_LOCK_NAME",
    "INDEX_NAME",
    "MISSHAPEN",
    "Damaged",
    "Fault",
    "Index",
    "JobFolder",
    "Listing",
    "Move",
    "Request",
    "RunFolder",
    "SecretError",
    "Secrets",
    "TooNew",
    "Use",
    "answers_in",
    "ask",
    "asking_to_stop",
    "chat_folder",
    "events_back",
    "finish_renames",
    "is_chat_folder",
    "job_is_lost",
    "lines_back",
    "listing_of",
    "load_applied",
    "load_deleted",
    "load_health",
    "load_hold",
    "load_ledger",
    "load_queue",
    "load_record",
    "load_request",
    "load_state",
    "load_waiting",
    "locked",
    "make_folder",
    "password_variables",
    "patiently",
    "private",
    "read_receipt",
    "read_text",
    "readable_index",
    "recent_record",
    "records_back",
    "remove",
    "rename_folders",
    "replace",
    "save_applied",
    "save_index",
    "save_request",
    "skim_back",
    "state_home",
    "unredirected",
    "watchdog_folder",
    "whole_index",
    "why_unusable",
    "without_seals",
]
