"""The commands that show and apply workers' patches: patches and apply."""

import shlex

import click

from hive.cli.command import Invocation, command, session_argument, session_option
from hive.cli.exit_codes import FAILED
from hive.cli.terminal import paragraph, print_err, print_out
from hive.commands import patches
from hive.sessions.results import Json
from hive.text.format import counted, indented, one_line
from store.projections.patches import listed_names

MAX_OUTPUT_LINES = 12
_CHANGES = {
    "fixed": "fail -> pass",
    "broken": "now fails",
    "failing": "fail -> fail",
    "dropped": "no longer runs",
    "flaky": "flaky",
}


@command(
    "patches",
    json_keys="{session, patches: [{id, bee, task, files, changes, advice, verdict, phase, "
    "reason, evidence, checks, faults, left_out, weakens, "
    "needs, rests_on, flagged, applied, diff, "
    "chosen}], "
    "approvals: [{id, bee, action, reason}]}",
)
@session_argument
async def show_patches(invocation: Invocation, session: str | None) -> None:
    """Show each patch's verdict, advice, evidence and diff.

    In the JSON, `files` has the paths and `changes` their line counts. A report has the same
    patches without `diff` and `chosen`. A check's `before` has its run without the patch, and the
    tests that are `fixed`, `broken`, still `failing`, `dropped` or `flaky`.
    """
    project = invocation.project()
    async with project.open() as log:
        result = await patches.patches(log, session, project.repository)
    invocation.print(
        result, lambda _: print_out("\n\n".join(map(_patch_text, result["patches"])) or "No patch.")
    )


def _patch_text(patch: Json) -> str:
    marks = [patch["verdict"] or "no verdict", patch["phase"], patch["bee"]]
    marks += [word for word in ("chosen", "applied") if patch[word]]
    notes = [f"Task: {one_line(patch['task'], 200)}", patch["reason"], patch["advice"]]
    if patch["flagged"]:
        notes.append(f"FLAGGED: it rests on {', '.join(patch['flagged'])}, which no longer stands.")
    proof = [f"Evidence {patch['evidence']}:"] if patch["evidence"] else []
    proof += [indented(_check_text(check)) for check in patch["checks"]]
    for fault in patch["faults"]:
        sides = [f"{side.title()}:\n{indented(_tail(fault[side]))}" for side in ("before", "after")]
        proof.append(indented("\n".join([f"$ {fault['command']}  # {fault['finding']}", *sides])))
    head = f"{patch['id']}  {', '.join(marks)}"
    body = [*map(paragraph, filter(None, notes)), *map(indented, proof)]
    return "\n".join([head, *body, "", patch["diff"]]).rstrip()


def _check_text(check: Json) -> str:
    """Show a command's runs without and with the patch, and the tests that differ."""

    def run(ran: Json) -> str:
        ending = "out of time" if ran["exit_code"] is None else f"exit code {ran['exit_code']}"
        return f"{_tail(ran['output'])}\n[{ending}]".lstrip("\n")

    lines = [f"$ {check['command']}"]
    if not (before := check["before"]):
        return "\n".join([*lines, run(check)])
    for kind, change in _CHANGES.items():
        tests, more = before[kind][:MAX_OUTPUT_LINES], len(before[kind]) - MAX_OUTPUT_LINES
        lines += [f"{change:<16}{one_line(each, 200)}" for each in tests]
        lines += [f"{change:<16}{more} more"] * (more > 0)
    title = "Before, with its new tests:" if before["has_new_tests"] else "Before:"
    return "\n".join([*lines, title, indented(run(before)), "After:", indented(run(check))])


def _tail(output: str) -> str:
    return "\n".join(output.splitlines()[-MAX_OUTPUT_LINES:])


@command(
    cancellable=True,
    json_keys="{session, patches, changed, conflicts: [{path, reason}], already, flagged, "
    "branch?, commit?, parent?, behind?, uncommitted?}",
)
@click.argument("patch", required=False)
@session_option
@click.option("--force", is_flag=True, help="Apply a patch that has not passed.")
@click.option(
    "--branch",
    metavar="NAME",
    help="Commit them on this new branch, and leave your files, index and HEAD alone.",
)
async def apply(
    invocation: Invocation, patch: str | None, session: str | None, force: bool, branch: str | None
) -> int:
    """Merge patches into your checkout.

    With no PATCH, this takes all that passed together. On a conflict it writes nothing and exits
    with 1.

    A branch starts at HEAD or, if the patches conflict with that, where their session did. Its
    message is drawn from the findings, and no git hook runs.
    """
    project = invocation.project()
    async with project.open() as log:
        result = await patches.apply(
            log, project.checkout, patch, session, force=force, branch=branch
        )
    invocation.print(result, _print_applied if branch is None else _print_committed)
    if result["flagged"]:
        print_err(
            f"hive: it rests on {', '.join(result['flagged'])}, which no longer stands. Check it."
        )
    return FAILED if result["conflicts"] else 0


def _print_committed(result: Json) -> None:
    names, branch = ", ".join(result["patches"]), result["branch"]
    if result["conflicts"]:
        print_out(f"No branch was made. {names} cannot be committed:\n{_conflicts_text(result)}")
    elif result["already"]:
        print_out(f"No branch was made. HEAD already has the code as {names} leaves it.")
    else:
        print_out(f"Committed {names} as {result['commit'][:8]} on the new branch {branch}:")
        print_out(indented("\n".join(result["changed"]), "  "))
        if result["behind"]:
            print_out(f"It conflicts with HEAD, so the branch starts at {result['parent'][:8]}.")
        if lacking := result["uncommitted"]:
            print_out(
                f"It was checked with your uncommitted changes to {listed_names(lacking)}, "
                "which the branch lacks."
            )
        print_out(f"Your checkout is as it was. See it with `git show {shlex.quote(branch)}`.")


def _conflicts_text(result: Json) -> str:
    return "\n".join("  {path}: {reason}".format(**each) for each in result["conflicts"])


def _print_applied(result: Json) -> None:
    names = ", ".join(result["patches"])
    if result["conflicts"]:
        print_out(f"Nothing was applied. {names} conflicts with your checkout:")
        print_out(_conflicts_text(result))
    elif result["already"]:
        print_out(f"Your checkout already has {names}.")
    else:
        print_out(
            f"Applied {names} to {counted(len(result['changed']), 'file')}, and staged nothing:"
        )
        print_out(indented("\n".join(result["changed"]), "  "))
