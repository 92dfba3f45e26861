from datetime import timedelta

from store.events.bee import TurnCompleted, TurnStarted, Usage
from store.events.progress import SideCallEnded, SideCallStarted
from store.events.session import InstructionGiven, Price, SessionResumed
from store.projections.budget import Reservation
from tests.support.history import START, History, started


def begin(history, bee, need):
    turn = TurnStarted(messages=0, digest="", reserved_tokens=need.tokens, reserved_cost=need.cost)
    history.add(turn, actor=bee)


def test_a_turn_waits_for_what_another_has_reserved_and_gets_what_was_not_used():
    history, need = History(start=started(tokens=10_000)), Reservation(1000, 5000)
    budget = history.session.budget
    begin(history, "bee-1", need)
    assert budget.grant(need, START) is None

    history.add(TurnCompleted(usage=Usage(input=1000, output=100)), actor="bee-1")

    assert budget.grant(need, START) == need


def test_the_last_money_buys_a_shorter_reply_and_then_nothing():
    budget, price = (
        History(start=started(cost=0.02)).session.budget,
        Price(input=10, output=10),
    )

    assert budget.grant(Reservation(1000, 8000, price), START).cost <= 0.02
    assert budget.grant(Reservation(1900, 8000, price), START) == "cost"


def test_only_the_report_may_use_the_share_that_is_held_back():
    budget = History(start=started(queen="scout", tokens=10_000)).session.budget

    assert budget.grant(Reservation(9000, 500), START) == "tokens"
    assert budget.grant(Reservation(9000, 500), START, for_report=True) == Reservation(9000, 500)


def test_time_between_epochs_is_not_spent():
    history = History(start=started(seconds=100))
    history.add(TurnCompleted(), actor="bee-1", at=60)
    history.add(SessionResumed(hive="0", terms=history.session.terms), actor="user", at=5000)

    budget = history.session.budget
    assert budget.grant(Reservation(), START + timedelta(seconds=5039)) == Reservation()
    assert budget.grant(Reservation(), START + timedelta(seconds=5041)) == "time"


def test_one_turn_of_unknown_price_makes_the_cost_unknown():
    history = History()
    history.add(TurnCompleted(usage=Usage(cost=0.5)), actor="bee-1")
    history.add(TurnCompleted(usage=Usage(cost=None)), actor="bee-2")

    assert history.session.budget.spend.cost is None
    assert history.session.budget.by_actor["bee-1"].cost == 0.5


def test_a_side_call_reserves_and_spends_from_the_same_budget_but_takes_no_turn():
    history, need = History(start=started(tokens=10_000)), Reservation(1000, 5000)
    budget, call = history.session.budget, {"purpose": "goal", "about": 1}
    history.add(SideCallStarted(**call, model="m", reserved_tokens=6000), actor="bee-1")
    assert budget.grant(need, START) is None
    assert not budget.grant_side_call(need, START)

    history.add(SideCallEnded(**call, usage=Usage(input=900, cost=0.5)), actor="bee-1")

    assert budget.grant_side_call(need, START)
    assert (budget.spend.turns, budget.spend.tokens, budget.spend.cost) == (0, 900, 0.5)


def test_in_a_chat_a_message_to_a_bee_starts_the_clock_afresh():
    run = started()
    chat = run.model_copy(update={"playbook": run.playbook.model_copy(update={"converses": True})})
    histories = [History(start=each) for each in (run, chat)]

    for history in histories:
        history.add(InstructionGiven(text="And the cart?", to="bee-1"), at=5000)

    now = START + timedelta(seconds=5001)
    assert [each.session.budget.is_late(now) for each in histories] == [True, False]
