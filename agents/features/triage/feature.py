"""Declares triage's tools and probes."""

from agents.core.feature import Feature
from agents.features.triage.bisection import bisect
from agents.features.triage.conclusion import conclude
from agents.features.triage.isolation import isolate
from agents.features.triage.lab import guessing_probe
from agents.features.triage.repetition import repeat
from agents.features.triage.survey import survey
from agents.features.triage.tools.commits import DescribeCommit, ListCommits
from agents.features.triage.tools.find_tests import FindTests
from agents.features.triage.tools.run_tests import RunTests
from agents.features.triage.variation import vary

FEATURE = Feature(
    tools=[FindTests(), RunTests(), ListCommits(), DescribeCommit()],
    probes={
        "survey": survey,
        "repeat": guessing_probe(repeat),
        "isolate": guessing_probe(isolate),
        "vary": guessing_probe(vary),
        "bisect": guessing_probe(bisect),
        "conclude": conclude,
    },
)
