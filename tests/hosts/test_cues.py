import pytest

from goncho_md.hosts.cues import requests_in


@pytest.mark.parametrize(
    "prompt",
    [
        "Remember that staging needs the VPN",
        "ok ship it. also, please remember: releases are cut from `stable`",
        "Don’t forget that Ana signs off migrations",
    ],
)
def test_an_outright_request_is_found(prompt):
    assert len(requests_in(prompt)) == 1


@pytest.mark.parametrize(
    "prompt",
    [
        "thanks!",
        "no, try the other way",
        "Remember to run the tests",
        "stream the rows and remember the last offset",
        "it always crashes on start",
        "do you remember what we did yesterday?",
        "don't forget to close the file",
        "why does this fail?\n```\n# Remember that x is cached\n```",
        "> Always run the tests.\nwhat does this line mean",
        "<system-reminder>Remember to be brief.</system-reminder> go on",
        "",
        ", " * 5000,
    ],
)
def test_small_talk_and_other_peoples_words_get_none(prompt):
    assert requests_in(prompt) == []


def test_a_request_keeps_the_words_that_it_is_about():
    assert requests_in("Fix login. Remember that the VPN is needed. Go.") == ["Remember that the VPN is needed."]
    assert requests_in("The VPN is needed. Remember that.") == ["The VPN is needed. Remember that."]
    for whole in (
        "Remember the following:\n- tabs\n- no emoji\n- tests first",
        "Remember: we ship, e.g. hotfixes, daily.",
    ):
        assert requests_in(whole) == [whole]
    assert len(requests_in("Remember that Ana is away. Also remember that the VPN is needed.")) == 2
