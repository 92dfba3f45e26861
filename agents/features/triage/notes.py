"""Turns a verdict into a finding: runs the command that reproduces it, and writes the text."""

import re
from collections.abc import Sequence

from agents.core.brains.probe import Experiment
from agents.features.triage.confirmation import Verdict
from agents.features.triage.lab import HANGS, Lab, run_tests
from agents.features.triage.records.cases import Case, Note, Proof, Suspect
from agents.features.triage.records.runs import Run
from agents.features.triage.wording import block, code, counted, failing
from agents.testing.errors import headline
from store.events.finding import Cause, CheckRan, FindingCheck
from store.events.patch import WHOLE_COMMAND

MAX_TRIES = 20
"""How often the command for a flaky test runs it."""
_MIN_QUOTE_LENGTH = 6
_MAX_OUTPUT = 6000
_VARIES = re.compile(r"0x[\da-f]+|\S*/tmp/\S*|\d*\.\d{4,}|\d{6,}|:\d+|…|\.\.\.")
"""The parts of an error that may differ when its check runs again."""

UNKNOWN = Suspect(
    kind="unknown",
    title="No cause found",
    blame="for a cause that triage did not find",
    advice='Have a model look into it: `hive run "Why does this test fail?"`.',
)


def guess(case: Case, suspect: Suspect) -> Note:
    """Return the finding for a suspect that no control run has tested yet."""
    claim = f"{failing([case.test])} {suspect.blame}."
    parts = [_as_suspect(suspect.title), f"First guess: {claim}", block(case.failure.error)]
    parts += [ruled_out(case.ruled_out), "No control run has tested it."]
    cause = _cause(suspect, [case.test], case.failure.error, parts, is_confirmed=False)
    proof = Proof(evidence=(suspect.evidence,))
    return Note(text=f"First guess: {claim}", cause=cause, proof=proof, guess=True)


def reproduce(lab: Lab, verdict: Verdict) -> Experiment[Note | None]:
    """Run the command that a person would, and return the finding with it as its check.

    Return None if the test fails only under hive's reporters.
    """
    suspect, case = verdict.suspect or UNKNOWN, lab.case
    is_flaky, is_here = suspect.kind == "flaky", verdict.is_confirmed or not case.is_reported
    command = yield from _command(lab, verdict)
    unchecked = Proof(command=command, evidence=(lab.last_summary,))
    if case.failure.error == HANGS or suspect.needs_suite or not is_here:
        return written(lab, verdict, unchecked)
    remark, plain = "Check the command to report", {"command": command, "bare": True, "seed": None}
    run = (yield from run_tests(lab.site, lab.suite, remark, **plain)).runs[0]
    quotes = [*filter(None, [_quote(lab, run.output)])]
    if run.exit_code:
        verdict.fails += 1
        quotes.append(f"[exit code {run.exit_code}]")
    elif not (is_flaky or quotes):
        again = yield from run_tests(
            lab.site, lab.suite, remark, command=command, bare=True, times=4
        )
        if not (lab.suite.is_bare or any(each.exit_code for each in again.runs)):
            return None
        verdict.is_confirmed = False
        verdict.untried = "It passed when this command was run, so it may be flaky."
    # A check runs in a plain workspace, which lacks what triage has added to its own.
    if not quotes or lab.suite.provided or lab.suite.own_home:
        return written(lab, verdict, unchecked)
    check = _check(command, run, quotes[0], lab)
    return written(lab, verdict, Proof(command=command, evidence=tuple(quotes), check=check))


def _command(lab: Lab, verdict: Verdict) -> Experiment[str]:
    """Return the shortest command that shows the failure on today's files."""
    suspect = verdict.suspect or UNKNOWN
    is_elusive = lab.case.passes_alone and not (verdict.is_confirmed or lab.case.is_reported)
    if suspect.needs_suite or is_elusive:
        return lab.suite.steady
    today = suspect.bad.model_copy(update={"revision": None, "carry": None, "graft_since": None})
    command = (yield from lab.run("", today, dry=True)).command
    is_flaky = suspect.kind == "flaky"
    return f"for try in $(seq {MAX_TRIES}); do ({command}) || break; done" if is_flaky else command


def _quote(lab: Lab, output: str) -> str:
    """Return a part of the error that the output has, and will have when the check runs again."""
    error = lab.case.failure.error.replace(lab.site.now, "…")
    first = error.partition("\n")[0].strip()
    # A runner may print an error's kind in another way than it reports it.
    messages = [first, first.partition(": ")[2], *error.split("\n")[1:]]
    parts = [part for each in messages for part in _VARIES.split(each)]
    if not lab.case.is_exact:
        parts = [part for each in parts for part in re.split(r"""\d+|'[^']*'|"[^"]*\"""", each)]
    usable = (part for each in parts if len(part := each.strip()) >= _MIN_QUOTE_LENGTH)
    return next((part for part in usable if part in output), "")


def _check(command: str, run: Run, quote: str, lab: Lab) -> CheckRan:
    timeout = min(3600, round(5 * run.seconds)) if run.seconds > 30 else None
    start = max(0, run.output.find(quote) - _MAX_OUTPUT // 2)
    output = run.output[start : start + _MAX_OUTPUT] or "[no output]"
    check = FindingCheck(command=command, network=lab.suite.network, timeout=timeout)
    return CheckRan(check=check, output=f"{output}\n[exit code {run.exit_code}]")


def written(lab: Lab, verdict: Verdict, proof: Proof) -> Note:
    """Write a note's text and its section of the report, for the tests that its verdict has now."""
    suspect, tests = verdict.suspect or UNKNOWN, list(verdict.failures)
    error, observed = lab.case.failure.error, _observed(lab, verdict)
    is_suspect = not verdict.is_confirmed and suspect.kind != "unknown"
    blame = "probably " * (is_suspect and suspect.blame.startswith("because")) + suspect.blame
    cannot_start = tests == [WHOLE_COMMAND] and lab.case.failure.is_loading
    subject = "The suite cannot start. It fails" if cannot_start else failing(tests)
    excerpt = suspect.commit.excerpt if suspect.commit else ""
    parts = [
        _as_suspect(suspect.title) if is_suspect else suspect.title,
        f"{subject} {blame}.",
        block(error),
        observed,
        excerpt and block(excerpt, "diff"),
        f"Reproduce:\n\n{block(proof.command, 'sh')}",
        " ".join(dict.fromkeys(filter(None, ["Next:", suspect.advice, verdict.untried]))),
    ]
    claim = f"{subject} with {code(headline(error))} {blame}."
    text = " ".join(filter(None, [claim, observed, f"Reproduce: {code(proof.command)}"]))
    cause = _cause(suspect, tests, error, parts, is_confirmed=verdict.is_confirmed)
    return Note(text=text, cause=cause, proof=proof)


def _observed(lab: Lab, verdict: Verdict) -> str:
    suspect, sentences = verdict.suspect or UNKNOWN, []
    if verdict.is_confirmed and suspect.good:
        passes = f"{counted(verdict.passes, 'run')} {suspect.good_words}"
        fails = f"{counted(verdict.fails, 'run')} {suspect.bad_words}"
        sentences.append(f"It passed {passes}, and failed {fails}.")
    if lab.case.is_reported and not verdict.is_confirmed:
        sentences.append("It failed in the report, but passes on this machine.")
    return " ".join(filter(None, [*sentences, suspect.observed, ruled_out(verdict.ruled_out)]))


def ruled_out(causes: Sequence[str]) -> str:
    return f"Ruled out: {'; '.join(causes)}." if causes else ""


def _cause(
    suspect: Suspect, tests: Sequence[str], error: str, parts: Sequence[str], *, is_confirmed: bool
) -> Cause:
    return Cause(
        kind=suspect.kind,
        tests=tuple(tests),
        error=error,
        commit=suspect.commit.hash if suspect.commit and suspect.kind != "uncommitted" else None,
        confirmed=is_confirmed,
        section="\n\n".join(filter(None, parts)),
    )


def _as_suspect(title: str) -> str:
    return f"Suspect: {title[0].lower()}{title[1:]}"
