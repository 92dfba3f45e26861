"""The experiments that run a test in other time zones and locales, with other seeds and dates."""

from datetime import date, timedelta

from agents.core.brains.probe import Experiment
from agents.features.triage.lab import Lab
from agents.features.triage.records.cases import Suspect
from agents.features.triage.records.runs import Conditions
from agents.features.triage.wording import code, joined

ZONES = (
    "UTC", "America/New_York", "Asia/Tokyo", "Europe/Berlin", "America/Los_Angeles",
    "Europe/London", "America/Chicago", "Asia/Kolkata", "Asia/Shanghai", "Australia/Sydney",
    "America/Sao_Paulo", "Europe/Moscow",
)  # fmt: skip
USUAL_VARIATIONS = 4
"""How many to try if the error says nothing of times, encodings or order."""

_MEANING = {"TZ": "time zone", "LC_ALL": "locale", "PYTHONHASHSEED": "hash seed"}


def variations(lab: Lab) -> list[dict[str, str]]:
    """Return sets of values to try. Each changes all three variables, to save runs."""
    own = _own_values(lab)
    zones = [zone for zone in ZONES if zone != own.get("TZ", lab.site.zone)]
    locales = [each for each in lab.site.locales if each != own.get("LC_ALL", own.get("LANG"))]
    seeds = [str(seed) for seed in range(2, 20) if str(seed) != own.get("PYTHONHASHSEED")]
    return [
        {"TZ": zone}
        | ({"LC_ALL": locales[index]} if index < len(locales) else {})
        | ({"PYTHONHASHSEED": seeds[index]} if lab.may_be_python else {})
        for index, zone in enumerate(zones)
    ]


def settings(lab: Lab) -> Experiment[Suspect | None]:
    """Look for a time zone, locale or hash seed that changes the outcome."""
    is_likely = "settings" in lab.case.clues.points_to or lab.suite.passing_steady
    tried = variations(lab)[: 2 if lab.is_slow else None if is_likely else USUAL_VARIATIONS]
    for values in tried:
        if not (yield from _changes_outcome(lab, values)):
            continue
        for name, value in values.items():
            if len(values) == 1 or (yield from _changes_outcome(lab, {name: value})):
                return _setting(lab, name, value)
    lab.rule_out(joined([f"the {_MEANING[name]}" for name in tried[0]]))
    return None


def _changes_outcome(lab: Lab, values: dict[str, str]) -> Experiment[bool]:
    words = " ".join(f"{name}={value}" for name, value in values.items())
    outcome = yield from lab.outcome(f"Try {words}", Conditions(env=values))
    return outcome != "absent" and (outcome == "passed") != lab.case.is_reported


def _setting(lab: Lab, name: str, value: str) -> Suspect:
    # The usual value is explicit, so that the reported command shows the failure in any shell.
    own = _own_values(lab)
    kept = next((each for each in (name, "LANG" * (name == "LC_ALL")) if each in own), None)
    usual = Conditions(env={kept: own[kept]} if kept else {})
    usual_words = f"with {code(f'{kept}={own[kept]}')}" if kept else f"with {code(name)} unset"
    sides = [
        (Conditions(env={name: value}), f"with {code(f'{name}={value}')}"),
        (usual, usual_words),
    ]
    (good, good_words), (bad, bad_words) = reversed(sides) if lab.case.is_reported else sides
    return Suspect(
        kind="variable",
        title=f"The {_MEANING[name]} ({code(name)})",
        blame=f"because of the {_MEANING[name]} ({code(name)})",
        advice=f"Make the code or the test independent of the {_MEANING[name]}, or run the tests "
        f"{good_words}.",
        good=good,
        bad=bad,
        good_words=good_words,
        bad_words=bad_words,
    )


def _own_values(lab: Lab) -> dict[str, str]:
    seed = {} if lab.suite.seed is None else {"PYTHONHASHSEED": str(lab.suite.seed)}
    return lab.site.variables | seed | lab.suite.variables


def clock(lab: Lab) -> Experiment[Suspect | None]:
    """Look for a date on which the test passes: one that it names, or one from its history."""
    if not lab.has_clock:
        return None
    now = date.fromisoformat(lab.site.now)
    written = [*lab.case.dates, lab.site.head_date]
    is_likely = "clock" in lab.case.clues.points_to
    earlier = [(now - timedelta(days)).isoformat() for days in (3, 185, 365, 3650)]
    dates = [*lab.case.clues.dates, *written, *earlier] if is_likely else written[:2]
    dates = [each for each in dict.fromkeys(dates) if each != lab.site.now]
    for day in dates:
        if (yield from lab.passes(f"Set the clock to {day}", Conditions(date=day))):
            return Suspect(
                kind="clock",
                title="Today's date",
                blame="because of today's date",
                advice="Give the test a fixed clock, or work its dates out from today's.",
                good=Conditions(date=day),
                good_words=f"with the clock set to {day}",
                bad_words=f"on {lab.site.now}",
            )
    if dates:
        lab.rule_out("the date")
    return None
