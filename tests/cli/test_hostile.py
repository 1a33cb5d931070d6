"""Rule files that run away or reach outside the sandbox."""

import pytest
from conftest import evaluate, npurules
from test_rule_files import BLOCKS, PAIR, rules

HOSTILE = {
    "while true do end": "too long",
    "local function f() return f() end f()": "too long",
    "local function f() return 1 + f() end f()": "stack overflow|memory|too long",
    "local t = {} while true do t[#t + 1] = {} end": "memory limit|too long",
    "local t, s = {}, ('x'):rep(99999) while true do t[#t + 1] = s .. #t end": "memory limit",
    "local s = 'x' while true do s = s .. s end": "1 MiB",
    "local s = ('x'):rep(1 << 30)": "memory limit",
    "local s = (''):rep(1 << 62) error 'fine'": "fine",
    "local a, b = ('\\0'):rep(1000000), ('\\0'):rep(1000000) while a <= b do end": "too long",
    "local t = {} for i = 62, 0, -1 do t[1 << i] = 1 end while true do table.insert(t, 1, 1) end": "too long|memory",
    "local t = {} for i = 1, 500000 do t[i] = '' end while true do table.concat(t) end": "too long",
    "local t = {} for i = 1, 300000 do t['k' .. i] = 1 end while true do pairs(t) end": "too long",
    "('a'):rep(99):find(('a*'):rep(99) .. 'b')": "find",
    "while true do pcall(function() while true do end end) end": '"pcall" does not exist',
    "io.open('secret')": '"io" does not exist',
    "os.execute('true')": '"os" does not exist',
    "load('return 1')": '"load" does not exist',
    "require 'lpeg'": '"require" does not exist',
    "getmetatable('').__index = nil": '"getmetatable" does not exist',
    "math.random()": "random",
    "error(tostring({}))": "cannot turn a table",
    "error(('%p'):format('x'))": "%p",
    "error(('%s'):format(type))": "cannot turn a function",
    "pairs({ [{}] = 1, [{}] = 2 })": "keys must be",
}


@pytest.mark.parametrize("code", HOSTILE)
def test_hostile_code_ends_in_an_error_with_its_line(code):
    def check(message):
        assert message.startswith("chip.lua:2: ") and any(part in message for part in HOSTILE[code].split("|"))

    check(npurules("eval", "--target", rules(f"about = (function() {code} end)()"), stdin="", status=2).stderr)
    target = rules(f'decisions = {{ concat_scratch = {{ rule "indices" {{ bytes = function() {code} end }} }} }}')
    refused, after = evaluate([PAIR, BLOCKS], "--target", target, status=1)
    check(refused["error"]["message"])
    assert len(after["segments"]) == 2
