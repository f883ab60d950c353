import shutil

import pytest
from hypothesis import settings

from tests.testbed.claude import VERSION, Api, install_claude
from tests.testbed.user import User, link_harmless_programs

pytest_plugins = ["tests.testbed.sandbox"]
pytest.register_assert_rewrite("tests.renderers.contract")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def harmless_programs(tmp_path_factory):
    return link_harmless_programs(tmp_path_factory.mktemp("programs"))


@pytest.fixture
def user(tmp_path, harmless_programs):
    return User(tmp_path / "home", harmless_programs)


@pytest.fixture
def sandbox_user(request, harmless_programs):
    """The user of `@under(...)`, whose private scheduler is real. Each test starts clean."""
    # Not at the top: pytest wants to be the first to import a plugin.
    from tests.testbed.sandbox import user_inside

    scheduler = request.node.get_closest_marker("under").kwargs["scheduler"]
    user = user_inside(scheduler, harmless_programs)
    yield user
    user.write({})
    user.heartbeats("destroy", "--yes", "--prune")
    for folder in (user.work, user.bin, user.state):
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def api():
    server = Api()
    yield server
    server.close()


@pytest.fixture
def claude_version():
    return VERSION


@pytest.fixture
def agent(api, claude_version):
    """The keys of a job that the real Claude Code does, talking to `api`."""
    claude = install_claude(claude_version)
    return {"at": "03:07", "prompt": "Do the task.", "claude": claude, "env": api.env}
