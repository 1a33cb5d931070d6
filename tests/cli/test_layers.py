"""The engine's layout shows its design: nothing depends on itself in a circle, and policy stays out of C."""

import graphlib
import json
import re

from conftest import ROOT, npurules
from tflite_reference import KERNELS

ENGINE = ROOT / "engine"


def assert_no_circle(needs):
    assert any(needs.values())
    graphlib.TopologicalSorter({name: others - {name} for name, others in needs.items()}).prepare()


def test_no_folders_include_each_other():
    needs = {}
    for source in ENGINE.rglob("*.[ch]"):
        folder = source.relative_to(ENGINE).parts[0]
        needs.setdefault(folder, set()).update(re.findall(r'#include "(\w+)/', source.read_text()))
    assert_no_circle(needs)


def test_no_lua_modules_require_each_other_while_they_load():
    """Templates and expressions hold each other, so one function asks for its module only when it runs."""
    loaded = re.compile(r'^(?:local \w+ = )?require[ (]"(\w+)"', re.MULTILINE)
    modules = (ENGINE / "policy/compiler").glob("*.lua")
    assert_no_circle({each.stem: set(loaded.findall(each.read_text())) for each in modules})


def test_no_op_type_or_chip_is_named_in_the_engine():
    params = json.loads(npurules("show", "ascend950", "--json").stdout)["params"]
    types = {"Concat", "Transpose", "Slice", *params["view_ops"]["value"], *params["elementwise_ops"]["value"]}
    types |= set(KERNELS)
    for source in [*ENGINE.rglob("*.[ch]"), *ENGINE.rglob("*.lua")]:
        strings = set(re.findall(r'"((?:[^"\\\n]|\\.)*)"', source.read_text()))
        assert not strings & types, source
        assert not re.search("ascend|ethos|cortex|kestrel|LocalTensor", "\n".join(strings), re.IGNORECASE), source
