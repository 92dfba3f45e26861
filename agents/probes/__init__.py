"""Probes: the bees of a triage, which explain failing tests with no language model."""

from typing import Any

from agents.brains.probe import Probe
from agents.probes.bisection import bisect
from agents.probes.conclusion import conclude
from agents.probes.guessing import guesser
from agents.probes.isolation import isolate
from agents.probes.repetition import repeat
from agents.probes.survey import survey
from agents.probes.tools.commits import DescribeCommit, ListCommits
from agents.probes.tools.find_tests import FindTests
from agents.probes.tools.run_tests import RunTests
from agents.probes.variation import vary
from agents.tools.tool import WorkspaceTool

PROBES: dict[str, Probe] = {
    "survey": survey,
    "repeat": guesser(repeat),
    "isolate": guesser(isolate),
    "vary": guesser(vary),
    "bisect": guesser(bisect),
    "conclude": conclude,
}

TOOLS: tuple[WorkspaceTool[Any], ...] = (FindTests(), RunTests(), ListCommits(), DescribeCommit())
