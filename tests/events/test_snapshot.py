import datetime
import decimal
import enum
import json
import threading
from collections import OrderedDict, deque

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepscope.events import snapshot as limits
from stepscope.events.encoding import encode
from stepscope.events.reader import LineDecoder
from stepscope.events.schema import Logged
from stepscope.events.snapshot import Snapshotter, snapshot
from stepscope.events.values import CUT, TAG, is_partial, tag_of, untagged

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
KEYS = st.text("abc é", max_size=3)
PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | KEYS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)
ATOMS = st.one_of(
    *(st.floats(), st.integers(-(10**1200), 10**1200), st.binary(), st.complex_numbers(), st.fractions()),
    *(st.text(st.sampled_from('a"\\\n\x00\x1b\x9b\u2028\ud800😀')), st.dates(), st.uuids(), st.just(TAG)),
    st.builds(threading.Lock),
)
ANYTHING = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        *(st.lists(inner, max_size=3).map(kind) for kind in (list, tuple, deque)),
        st.frozensets(ATOMS, max_size=3),
        st.dictionaries(ATOMS | st.tuples(ATOMS), inner, max_size=3),
        st.dictionaries(KEYS, inner, max_size=3).map(OrderedDict),
    ),
    max_leaves=10,
)


def through_a_trace(value):
    line = encode([Logged(None, 0, "writer", snapshot(value))])
    (event,) = LineDecoder("test", pytest.fail).feed(line)
    assert json.loads(line, parse_constant=pytest.fail)[-1] == event.value
    return event.value


@quick
@given(PLAIN)
def test_json_values_come_back_as_themselves(value):
    taker = Snapshotter()
    assert (taker.take(value), taker.plain, through_a_trace(value)) == (value, True, value)


@quick
@given(ANYTHING)
def test_anything_becomes_one_line_of_json_and_the_same_each_time(value):
    assert through_a_trace(value) == through_a_trace(value)


def test_a_snapshot_shares_nothing_with_the_live_value():
    live = {"items": [[1]]}
    taken = snapshot(live)
    live["items"][0].append(2)
    assert taken == {"items": [[1]]}


def test_familiar_types_are_readable():
    class Slots:
        __slots__ = ("_private", "shown", "unset")

    colour = enum.Enum("Colour", "RED")
    slots = Slots()
    slots.shown = slots._private = 1
    live = [slots, colour.RED, decimal.Decimal("1.50"), datetime.date(2030, 1, 2), {2, 1}, np.int64(3), float("nan")]
    assert untagged(snapshot(live)) == [{"shown": 1}, "RED", "1.50", "2030-01-02", [1, 2], 3, "nan"]


def test_each_limit_marks_its_cut(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARTS", 1000)
    deep, wide = [], []
    for _ in range(10_000):
        deep = [deep]
    for _ in range(60):
        wide = [wide, wide]
    for value in (deep, wide, [0] * 1001, dict.fromkeys(range(1001)), 10**5000, b"x" * 1001, np.zeros(1001)):
        assert is_partial(through_a_trace(value))
    assert not is_partial(snapshot([0] * 1000))


def test_one_long_string_held_many_times_is_bounded():
    taken = snapshot(["x" * 10_000_000] * 1000)
    kept = sum(len(item["start"] if tag_of(item) == CUT else item) for item in taken)
    assert limits.MAX_ALL_TEXT <= kept < limits.MAX_ALL_TEXT * 1.01
