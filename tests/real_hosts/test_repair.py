"""A rule is saved, the code changes, the next conversation is warned and repairs it, and a third hears the truth."""

import re

from programs import every_host
from scripted import Call
from support import git

from goncho_md.hosts import advice

OLD = "Always renew login tokens through `refresh_token` in `src/auth.py`."
NEW = "Always renew login tokens through `rotate_token` in `src/auth.py`."


def repair(request):
    """Like a real model, it knows the id only from the warning."""
    [identity] = set(re.findall(r"STALE · (\w+)", request.text))
    return Call("goncho_review", action="correct", id=identity, content=NEW)


@every_host
def test_a_rule_is_saved_goes_stale_and_is_repaired(host, mem, project):
    host.connect()
    first = host.talk(f"Remember this: {OLD}", Call("goncho_remember", content=OLD), "Saved.")
    assert advice.CUE in first.first.text
    [claim] = mem.search("login tokens", kind="claim", root=project)
    assert claim.text == OLD

    project.commit({"src/auth.py": "def rotate_token():\n    pass\n"})
    second = host.talk("How are login tokens renewed?", host.read("src/auth.py"), repair, "Mended.")
    assert advice.HOW_TO_REPAIR in second.first.text
    assert git(mem.path, "log", "-1", "--format=%an", "-S", "rotate_token", "--", "*/claims/*") == f"agent:{host.name}"

    third = host.talk("Who renews login tokens?", Call("goncho_context", query="login tokens"), "It is known.")
    assert NEW in third.first.text
    assert NEW in third.last.results[0]
    assert "refresh_token" not in third.last.text
    assert mem.review.list() == []
