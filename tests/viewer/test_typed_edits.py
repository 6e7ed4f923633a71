import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import UNSET

from stepscope.control.edits import TypingError, edits_from, parse_answer, parse_input
from stepscope.events.topology import GraphInfo, KeyInfo, NodeInfo

GRAPH = GraphInfo("g", {"__start__": NodeInfo("__start__")}, {"value": KeyInfo()}, [], ["value"])
VALUES = st.recursive(
    st.sampled_from([0, 1, True, None, "a", "b"]),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.sampled_from("xyz"), inner),
)


def applied(state, edits):
    state = copy.deepcopy(state)
    for edit in edits:
        *above, last = edit.path
        container = state
        for part in above:
            container = container[part]
        if edit.value is UNSET:
            del container[last]
        elif isinstance(container, list) and last == len(container):
            container.append(edit.value)
        else:
            container[last] = edit.value
    return state


@settings(derandomize=True, max_examples=300, deadline=None)
@given(VALUES, VALUES)
def test_the_edits_turn_the_old_state_into_what_was_typed(old, new):
    edits = edits_from({"value": old}, json.dumps({"value": new}), GRAPH)
    assert json.dumps(applied({"value": old}, edits), sort_keys=True) == json.dumps({"value": new}, sort_keys=True)


def test_a_masked_neighbour_of_an_edit_is_not_sent():
    shown = {"value": [{"drop": 1}, {"token": "[masked]", "n": 1}]}
    edits = edits_from(shown, '{"value": [{"token": "[masked]", "n": 1}]}', GRAPH)
    assert [(edit.path, edit.value) for edit in edits] == [(["value", 0], UNSET)]


def test_an_edit_that_would_write_a_mask_back_is_refused():
    with pytest.raises(TypingError, match="masked or cut"):
        edits_from({"value": ["[masked]", 2]}, '{"value": [1, "[masked]", 2]}', GRAPH)


@pytest.mark.parametrize(
    ("typed", "answer"), [("yes", "yes"), ('"yes"', "yes"), ("3", 3), ('{"a": true}', {"a": True})]
)
def test_an_answer_is_json_or_else_text(typed, answer):
    assert parse_answer(typed) == answer


def test_broken_json_is_not_sent_as_text():
    with pytest.raises(TypingError, match="line 1, column 7"):
        parse_answer('{"a": tru}')
    with pytest.raises(TypingError, match="JSON object"):
        parse_input("[1]", GRAPH)
