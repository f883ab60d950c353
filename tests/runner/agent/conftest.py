import pytest

from runner.workers.claude.version import OLDEST
from tests.testbed.claude import NEWEST, VERSION, receipt
from tests.testbed.one_job import run_job
from tests.testbed.open_settings import open_everything

ON_THE_OLDEST_TOO = (
    "test_fence",
    "test_fence_shell",
    "test_fence_names",
    "test_receipt",
    "test_results",
)


def pytest_generate_tests(metafunc):
    is_chosen = metafunc.definition.path.stem in ON_THE_OLDEST_TOO and VERSION == NEWEST
    if is_chosen and "claude_version" in metafunc.fixturenames:
        metafunc.parametrize("claude_version", [NEWEST, OLDEST], ids=["newest", "oldest"])


@pytest.fixture
def attempt(user, api, agent):
    """Run the job with an agent that makes these calls, and check how each of them went."""
    open_everything(user)

    def attempt(keys, runs=(), refused=(), sent_back=(), **top_level):
        api.play(*runs, *sent_back, *refused, receipt())
        record = run_job(user, agent | keys, **top_level)
        assert api.requests, record.summary
        results = list(zip([*runs, *sent_back, *refused], api.tool_results(), strict=True))
        ran = [turn for turn, result in results if not result.get("is_error")]
        assert ran == list(runs), "\n".join(str(result["content"])[:150] for _, result in results)
        # An error of any other kind would prove nothing.
        assert len(record.refused) == len(refused), api.tool_results()
        assert record.cause == ("refused" if refused else "done")

    return attempt
