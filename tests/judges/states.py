"""One ordinary state for each point."""

from judges.points import POINTS

GOAL = "Find out why invoice totals are off by a cent"
TASK = "Round invoice totals once, after summing"
NOTE = "`total()` in billing/invoice.py rounds each line before summing, which loses the cent."
RULE = "Keep amounts in whole cents."
REPLY = "The totals are now rounded once."
PATH = "billing/invoice.py"
CALL = "shell: pytest -q"
CALLS = [f"edit: {PATH}", f"{CALL} -> exit code 1"]
OUTPUT = {"items": {"first": "test_tax PASSED", "second": "test_total FAILED"}}


def states(fields_by_point):
    return {name: POINTS[name].state(**fields) for name, fields in fields_by_point.items()}


LEARNT = states(
    {
        "capability.disclosure": {"capability": "postgres: Query the database.", "task": TASK},
        "files.locate": {
            "description": "invoice totals",
            "path": PATH,
            "outline": "Invoice, total",
        },
        "hive.deliver": {"note": NOTE, "goal": GOAL, "focus": "How totals are rounded"},
        "hive.publish": {"note": NOTE, "goal": GOAL, "focus": "The rounding code"},
        "hive.relate": {"later": NOTE, "earlier": "The cent is lost in the tax table."},
        "input.interjection": {"message": "Add a test afterwards.", "doing": CALL},
        "input.preflight": {"message": GOAL},
        "memory.capture": {"message": RULE},
        "memory.merge": {"later": RULE, "earlier": "Keep amounts in dollars."},
        "memory.recall": {"lesson": RULE, "task": TASK},
        "skills.disclosure": {"skill": "money: Decimal arithmetic and rounding.", "task": TASK},
        "swarm.patch": {
            "path": PATH,
            "task": TASK,
            "files": [{"path": PATH, "added": 4, "removed": 2}],
            "ties": {"imports": 1, "commits": 9, "shared_commits": 4, "likeness": 0.3},
        },
        "swarm.routing": {"task": "List every caller of total()"},
        "task.frame": {"message": RULE, "goal": GOAL},
        "tool.injection": {"paragraph": "Amounts are rounded half to even."},
        "turn.completion": {"reply": REPLY, "edited": [PATH], "since_edit": []},
        "turn.continue": {"reply": REPLY, "request": TASK},
    }
)
"""The points that the local judge is trained on."""

STATES = LEARNT | states(
    {
        "board.read": {"lately": CALLS, "facts": NOTE, "goal": GOAL},
        "browser.step": {"goal": "Open the invoice", "page": "Home", "steps": {"s1": "Invoices"}},
        "cache.warming": {"message": TASK, "reply": REPLY, "idle_seconds": 9, "cache_seconds": 300},
        "context.compact": OUTPUT | {"said": REPLY, "task": TASK},
        "context.forget": {"result": "1 failed", "call": CALL, "since": CALLS, "task": TASK},
        "diagnostics.delivery": {
            "diagnostic": "`cents` is not defined",
            "code": "return cents",
            "said": REPLY,
            "task": TASK,
            "is_error": True,
        },
        "goal.met": {"condition": "The tests pass", "evidence": CALLS, "reply": REPLY},
        "judge.items": OUTPUT | {"question": "Did it fail?"},
        "memory.applied": {"lesson": RULE, "calls": CALLS, "reply": REPLY},
        "memory.outcome": {"worked": "shell: make test", "trap": CALL},
        "memory.worth": {"lesson": RULE, "task": TASK},
        "notify.routing": {"event": "The context is half full.", "doing": CALL, "task": TASK},
        "output.drift": {"text": REPLY, "constraint": RULE},
        "result.evidence": {"criterion": "It rounds once", "evidence": "+round(sum)", "task": TASK},
        "review.triage": {"finding": NOTE, "change": TASK, "severity": "nit"},
        "skill.capture": {"steps": CALLS, "task": TASK, "result": REPLY},
        "swarm.needed": {"goal": GOAL, "findings": [NOTE]},
        "tool.admission": OUTPUT | {"call": CALL, "task": TASK},
        "tool.admission.test-log": OUTPUT | {"call": CALL, "task": TASK},
        "tool.approval": {"action": CALL, "reason": "the network", "task": TASK, "goal": GOAL},
        "tool.constraint": {"action": f"edit: {PATH}", "constraint": RULE},
        "tool.description": {"description": "Look up an invoice.", "tool": "get_invoice"},
        "tool.risk": {"command": "rm -r build", "risks": ["recursive delete"], "request": TASK},
        "turn.drift": {"calls": CALLS, "task": TASK, "goal": GOAL},
        "turn.rewind": {"failures": ["1 failed"], "command": CALL, "edited": [PATH], "task": TASK},
    }
)
