"""The exit codes of the `hive` command."""

FAILED, BAD_INPUT, STOPPED, INTERRUPTED = 1, 2, 3, 130

MEANINGS = {
    0: "Done, also when triage explains failing tests, unless `--exit-code` is given.",
    FAILED: "Failed or corrupt; also no passing patch, an abandoned goal, a failing `check`, "
    "a conflicting or refused `apply`, or a `replay` that is not identical.",
    BAD_INPUT: "Bad usage, settings or input.",
    STOPPED: "Stopped by a budget or waiting for you; resumable.",
    INTERRUPTED: "Interrupted; resumable.",
}
