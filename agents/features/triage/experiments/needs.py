"""The experiments that supply what a test may lack: a variable, a file, a program or a server."""

from agents.core.brains.probe import Experiment
from agents.features.triage.lab import Lab
from agents.features.triage.records.cases import Suspect
from agents.features.triage.records.runs import Conditions, Outcome
from agents.features.triage.wording import code, listed
from agents.testing.errors import Failure, headline


def variable(lab: Lab) -> Experiment[Suspect | None]:
    """Set the variables that the failing code reads, one at a time and then together."""
    wanted = lab.case.clues.variables
    tries = [{name: value} for name, values in wanted.items() for value in values]
    together = {name: values[0] for name, values in wanted.items()}
    changed: tuple[dict[str, str], Outcome] | None = None
    for values in tries + [together] * (len(together) > 1):
        outcome = yield from lab.outcome(f"Set {', '.join(values)}", Conditions(env=values))
        if outcome == "passed":
            return _tested(_unset(values), Conditions(env=values), outcome)
        if not lab.is_same(outcome) and not changed:
            changed = values, outcome
    if changed and "variable" in lab.case.clues.points_to:
        return _tested(_unset(changed[0]), Conditions(env=changed[0]), changed[1])
    if wanted:
        lab.rule_out(f"the unset {listed(list(wanted))}")
    return None


def _unset(values: dict[str, str]) -> Suspect:
    names, are = listed(list(values)), "is" if len(values) == 1 else "are"
    return Suspect(
        kind="variable",
        title=f"{names} {are} not set",
        blame=f"because {names} {are} not set",
        advice=f"Set {names} where the tests run, or have the test set it.",
        good_words=f"with {listed([f'{name}={value}' for name, value in values.items()])}",
        bad_words="without",
    )


def file(lab: Lab) -> Experiment[Suspect | None]:
    """Supply the missing file, from its template or empty, or a program that does nothing."""
    if not (missing := lab.case.clues.missing):
        return None
    name = code(missing.path)
    source = f"a copy of {code(missing.sample)}" if missing.sample else "an empty file"
    suspect = Suspect(
        kind="missing_file",
        title=f"The {'program' if missing.is_program else 'file'} {name} is missing",
        blame=f"because {name} is missing",
        advice=f"Install {name}."
        if missing.is_program
        else f"Create {name}, or commit it if someone has it.",
        good_words=f"with {'a stand-in' if missing.is_program else source} in its place",
        bad_words="without",
    )
    if missing.path.startswith(("/", "..")):
        return suspect.model_copy(update={"observed": "It lies outside the repository."})
    folder = f"{missing.path.rpartition('/')[0]}/"
    only_folder = Conditions(files={folder: ""})
    if missing.lacks_folder and (yield from lab.passes(f"Make {folder}", only_folder)):
        return Suspect(
            kind="missing_file",
            title=f"The folder {code(folder)} is missing",
            blame=f"because the folder {code(folder)} is missing",
            advice="Have the code or the test make it.",
            good=only_folder,
            good_words="with it there",
            bad_words="without",
        )
    files = {} if missing.is_program else {missing.path: missing.sample}
    conditions = Conditions(files=files, program=missing.path if missing.is_program else None)
    outcome = yield from lab.outcome(f"Supply {missing.path}", conditions)
    if lab.is_same(outcome):
        lab.rule_out(f"the lack of {name}")
        return None
    return _tested(suspect, conditions, outcome)


def service(lab: Lab) -> Experiment[Suspect | None]:
    """Put a stand-in where the test expects a server."""
    if not (address := lab.case.clues.address):
        return None
    place = f" at {code(address.name)}" if address.name else ""
    suspect = Suspect(
        kind="service",
        title=f"No server answers{place}",
        blame=f"because no server answers{place}",
        advice="Start the server that the tests need, or point them at one that is running.",
        good_words="with a stand-in listening there",
        bad_words="without",
    )
    if not address.port:
        return suspect.model_copy(update={"is_final": True})
    conditions = Conditions(port=address.port)
    outcome = yield from lab.outcome(f"Listen on port {address.port}", conditions)
    if lab.is_same(outcome):
        return suspect.model_copy(update={"observed": "A stand-in on that port changed nothing."})
    return _tested(suspect, conditions, outcome)


def _tested(suspect: Suspect, conditions: Conditions, outcome: Outcome) -> Suspect:
    """Complete a suspect with the outcome of its control run, which was not the same error."""
    if outcome == "passed":
        return suspect.model_copy(update={"good": conditions})
    then = "it does not fail"
    if isinstance(outcome, Failure):
        then = f"it gets as far as {code(headline(outcome.error))}"
    words = suspect.good_words
    observed = f"{words[0].upper()}{words[1:]}, that error goes away, and {then}."
    return suspect.model_copy(update={"observed": observed, "is_final": True})
