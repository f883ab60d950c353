"""`effort` and `fallback_model`, as the real Claude Code takes them."""

from tests.testbed.claude import receipt


def test_the_effort_reaches_the_model(user, api, agent):
    assert "low effort" in user.apply({"job": agent | {"model": "opus", "effort": "low"}})
    assert user.run("job").word == "OK"
    assert api.requests[0]["body"]["output_config"]["effort"] == "low"


def test_an_unknown_effort_is_an_error(user, agent):
    user.write({"job": agent | {"effort": "extreme"}})
    assert "xhigh" in user.heartbeats("validate", code=2)


def test_the_fallback_takes_over_from_an_overloaded_model(user, api, agent):
    overloaded = {"status": 529, "error": "overloaded_error"}
    api.play(overloaded, overloaded, overloaded, receipt())
    models = {"model": "opus", "fallback_model": "haiku", "retries": 0}
    user.apply({"job": agent | models | {"env": api.env | {"CLAUDE_CODE_MAX_RETRIES": "4"}}})
    assert user.run("job").word == "OK"
    asked = [request["body"]["model"] for request in api.requests]
    assert "opus" in asked[0] and "haiku" in asked[-1]


def test_the_fallback_takes_over_from_a_model_that_is_not_there(user, api, agent):
    api.play({"status": 404, "error": "not_found_error", "message": "model: gone"}, receipt())
    user.apply({"job": agent | {"model": "gone", "fallback_model": "haiku", "retries": 0}})
    assert user.run("job").word == "OK"
    assert "haiku" in api.requests[-1]["body"]["model"]
