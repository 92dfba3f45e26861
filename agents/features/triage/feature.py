"""Declares triage's tools and probes."""

from agents.core.feature import Feature
from agents.features.triage import probes
from agents.features.triage.tool import Triage
from agents.features.triage.tools.commits import DescribeCommit, ListCommits
from agents.features.triage.tools.find_tests import FindTests
from agents.features.triage.tools.inspection import FindClues, InspectRuntime, ListReleases
from agents.features.triage.tools.note_cause import NoteCause
from agents.features.triage.tools.permission import AskForNeeds, AskPermission
from agents.features.triage.tools.run_tests import RunTests
from agents.features.triage.tools.try_variables import TryVariables

FEATURE = Feature(
    tools=[
        Triage(),
        RunTests(),
        FindTests(),
        FindClues(),
        TryVariables(),
        InspectRuntime(),
        ListReleases(),
        ListCommits(),
        DescribeCommit(),
        AskPermission(),
        AskForNeeds(),
        NoteCause(),
    ],
    probes={
        "survey": probes.survey,
        "repeat": probes.guessing("repeater"),
        "isolate": probes.guessing("isolator"),
        "vary": probes.guessing("varier"),
        "bisect": probes.guessing("bisector"),
        "conclude": probes.conclude,
        "explain": probes.explain,
    },
)
