"""What an installation may lack: the rarer grammars, the hub's client, and the stemmer that is written in C."""

import json
import re
import subprocess
import sys
import tomllib

from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager
from packaging.requirements import Requirement
from support import CHECKOUT, put

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
GRAMMARS = [re.match(r"[\w-]+", one)[0].replace("-", "_") for one in PROJECT["optional-dependencies"]["grammars"]]
TOTAL = "  def total\n    price * 3\n  end\n"
CART = f"class Cart\n{TOTAL}\n  def empty?\n    total.zero?\n  end\nend\n"


def python(code, folder=None, without=()):
    hidden = f"import json, sys; sys.modules.update(dict.fromkeys({list(without)}))\n"
    done = subprocess.run([sys.executable, "-c", hidden + code], cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def verifying(expression, folder, without=()):
    code = f"""
from pathlib import Path
from goncho_md.vault.settings import LocalSettings
from goncho_md.verify import proofs
from goncho_md.verify.verifier import Verifier
verifier = Verifier(Path.cwd(), LocalSettings(), None)
with verifier.run():
    print(json.dumps({expression}))
"""
    return python(code, folder, without)


def test_few_packages_are_required():
    assert len(PROJECT["dependencies"]) <= 26


def test_a_proof_means_the_same_with_and_without_its_grammar(project):
    put(project.path, "cart.rb", CART)
    recording = "proofs.record({'file': 'cart.rb', 'quote': 'price * 3'}, verifier.tree)[0]"
    stored = [verifying(recording, project.path, without) for without in ((), GRAMMARS)]
    assert [proof.get("within") for proof in stored] == ["Cart.total", None]

    def holds(proof):
        checking = f"proofs.check({proof}, verifier.tree).status == 'holds'"
        return [verifying(checking, project.path, without) for without in ((), GRAMMARS)]

    assert holds(stored[0]) == holds(stored[1]) == [True, True]
    put(project.path, "cart.rb", CART.replace(TOTAL, ""))
    put(project.path, "sums.rb", f"class Cart\n{TOTAL}end\n")
    assert holds(stored[0]) == [True, True]
    put(project.path, "sums.rb", f"class Cart\n{TOTAL.replace('3', '4')}end\n")
    assert holds(stored[0]) == [False, False]


def test_a_name_is_still_checked_without_its_grammar(project, vault):
    project.commit({"cart.rb": CART.replace("total", "grand_total")})
    code = f"""
from goncho_md import Memory
with Memory.open({str(vault)!r}, create=True, retrieval="auto") as memory:
    memory.remember("The sum is `grand_total` in `cart.rb`.", root=".")
    print(json.dumps([warning.kind for warning in memory.context("the sum", root=".").warnings]))
"""
    lacking = [*GRAMMARS, "huggingface_hub", "Stemmer"]
    assert python(code, project.path, lacking) == []
    project.commit({"cart.rb": CART})
    assert python(code, project.path, lacking) == ["stale"]


def test_both_stemmers_give_the_same_terms():
    code = """
import snowballstemmer
from goncho_md.text.language_table import LANGUAGES
words = {one.stemmer: f"{one.stop_words} {one.small_talk}".split() for one in LANGUAGES.values()}
print(json.dumps({name: snowballstemmer.stemmer(name).stemWords(some) for name, some in words.items()}))
"""
    assert python(code, without=["Stemmer"]) == python(code)


def test_the_built_package_asks_for_no_wheel_that_is_lacking():
    asked = [
        Requirement(line) for line in ProjectMetadata(str(CHECKOUT), PluginManager()).core.optional_dependencies["all"]
    ]
    asked += map(Requirement, PROJECT["dependencies"])

    def names(version, system, machine):
        where = {"python_version": version, "sys_platform": system, "platform_machine": machine}
        return {one.name.lower() for one in asked if not one.marker or one.marker.evaluate(where)}

    assert names("3.14", "linux", "x86_64") - names("3.15", "linux", "x86_64") == {"onnxruntime", "pystemmer"}
    assert names("3.14", "darwin", "arm64") - names("3.14", "darwin", "x86_64") == {"onnxruntime"}
