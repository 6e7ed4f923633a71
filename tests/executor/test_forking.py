import pytest

from stepscope.events.commands import Continue, Edit, Fork, Resume, Start
from tests.executor.driver import GRAPHS, driving, nodes_run
from tests.executor.graphs import editable
from tests.support import MODES, call, tasks_of


@pytest.fixture(scope="module", params=MODES)
def driver(request):
    with driving(GRAPHS / "editable.py", mode=request.param, checkpointer="memory") as driver:
        assert driver.paused_after(Start(stride="over")) == "second"
        driver.original = driver.run
        driver.checkpoint = driver.run.paused[0].checkpoint
        yield driver
        assert driver.trace.problems == []


def fork(driver, *edits, stride="run"):
    return Fork(driver.checkpoint, [Edit(*edit) for edit in edits], stride=stride)


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        ((["nothing"], 1), "no key `nothing`"),
        (([], 1), "no key"),
        ((["branch:to:third"], 1), "no key"),
        ((["limit"], "many"), "limit: Input should be a valid integer"),
        ((["limit"], 11), "limit: Input should be less than or equal to 10"),
        ((["limit"],), "cannot be removed"),
        ((["seen", 0], 7), "seen[0]: Input should be a valid string"),
        ((["seen", 5], "far"), "Cannot set seen[5]"),
        ((["order", "amount"], 0), "Cannot set order.amount: Input should be greater than 0"),
        ((["order", "amuont"], 2), "Order has no field `amuont`"),
        ((["chat", 1], {"text": "no role"}), "chat: Message dict must contain"),
    ],
)
def test_a_bad_edit_loses_nothing(driver, edit, why):
    driver.paused_after(fork(driver, stride="pause"))
    paused = driver.run
    driver.call(fork(driver, edit))
    assert why in driver.until(lambda: driver.refusal)
    assert driver.paused_after("over") == "third"
    assert driver.run is paused


def test_a_fork_with_no_edit_gives_the_plain_result_and_runs_only_what_follows(driver):
    run = driver.finish(fork(driver))
    plain = call(editable.graph.compile(), editable.SAMPLE_INPUT, driver.loaded.mode)
    assert (run.root.output["saw"], run.root.output["seen"]) == (plain["saw"], plain["seen"])
    assert nodes_run(run) == ["second", "third"]
    assert run.steps[0].number == driver.original.steps[-1].number
    assert (driver.original.status, nodes_run(driver.original)) == ("cancelled", ["first"])


def test_edits_pass_every_reducer_and_leave_the_rest_real(driver):
    edits = [
        (["seen"], ["edited"]),
        (["chat", 0, "content"], "goodbye"),
        (["chat", 1], {"role": "user", "content": "wait"}),
        (["deltas", 0], "edited"),
        (["topic"], ["edited"]),
        (["best"], {"score": 1}),
        (["order", "amount"], 3),
        (["limit"], 7),
    ]
    output = driver.finish(fork(driver, *edits)).root.output
    assert driver.refusal is None
    assert output["seen"] == ["edited", "second", "third"]
    assert output["saw"] == {
        "chat": [["AIMessage", "goodbye", "bot"], ["HumanMessage", "wait", None]],
        "order": ["Order", 3, len(editable.Order().password)],
        "deltas": ["edited", "second"],
        "topic": ["edited"],
        "best": {"score": 1},
        "limit": 7,
    }


def test_two_forks_of_one_checkpoint_are_apart(driver):
    driver.finish(fork(driver, (["limit"], 1), (["deltas"], [])))
    output = driver.finish(fork(driver, (["seen", 0],))).root.output
    assert (output["limit"], output["seen"], output["deltas"]) == (5, ["second", "third"], ["first", "second"])


@pytest.mark.parametrize("stride", ["pause", "over"])
def test_a_fork_of_a_fork_keeps_the_first_edit(driver, stride):
    driver.paused_after(fork(driver, (["limit"], 1), (["deltas"], ["edited"]), stride=stride))
    saw = driver.finish(Fork(driver.run.paused[0].checkpoint, [Edit(["best"], 2)])).root.output["saw"]
    assert (saw["limit"], saw["best"], saw["deltas"]) == (1, 2, ["edited", "second"])


def test_a_fork_can_be_resumed_continued_and_asked_again(driver):
    asked = driver.finish(fork(driver, (["ask"], True), (["seen"], [])))
    assert [question.value for question in asked.root.questions] == ["Go on?"]
    assert driver.paused_after(Resume("yes", stride="over")) == "third"
    assert driver.finish().root.output["seen"] == ["yes", "third"]
    further = driver.finish(Continue({"ask": False}))
    assert further.root.output["seen"] == ["yes", "third", "first", "second", "third"]
    assert driver.finish(Fork(tasks_of(asked, "second")[0].step.checkpoint, [])).status == "interrupted"
    assert driver.finish(Resume("no")).root.output["seen"] == ["no", "third"]


def test_a_fork_at_the_input_step_runs_it_all(driver):
    run = driver.finish(Fork(driver.original.steps[0].checkpoint, [Edit(["seen"], ["before"])]))
    assert run.root.output["seen"] == ["before", "first", "second", "third"]


def test_an_unknown_checkpoint_is_refused(driver):
    driver.finish(Fork("elsewhere", []))
    assert "no such checkpoint" in driver.refusal
