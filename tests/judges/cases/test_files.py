import json
from collections import Counter

import pytest

from judges.cases.files import CASES, HELD_OUT, read_cases
from judges.core.errors import CaseError
from tests.judges.states import LEARNT

GOOD = {"point": "hive.relate", "state": {"earlier": "é", "later": "b"}, "label": "supports"}
ROUTING = {"point": "swarm.routing", "state": {"task": "t"}}
BATCH = {"point": "judge.items", "state": {"question": "q", "items": {"a": "x", "b": "y"}}}


def test_a_file_reads_the_same_however_an_editor_saved_it(tmp_path):
    line, path = json.dumps(GOOD, ensure_ascii=False), tmp_path / "mes cas é.jsonl"
    path.write_bytes(f"\ufeff{line}\r\n\r\n  \r\n{line}".encode())
    first, second = read_cases(path, labelled=True)
    assert (first.state.earlier, first.label) == ("é", "supports")
    assert first.state == second.state
    assert first.task != second.task


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (b'{"point": ', "not JSON"),
        (b"\xff\xfe{", "not UTF-8"),
        ([], "a case must be like"),
        (GOOD | {"point": "hive.guess"}, "point must be one of .*hive.publish"),
        (GOOD | {"state": {"later": "b"}}, "'earlier' of hive.relate: field required"),
        (GOOD | {"state": {"later": 1, "earlier": "a"}}, "'later'"),
        (GOOD | {"label": True}, "label must be one of"),
        ({"point": "hive.deliver", "state": {"note": "n", "focus": "f"}}, "true or false"),
        (ROUTING | {"label": "scout"}, "a role, and a difficulty"),
        (ROUTING | {"label": {"role": "chef", "difficulty": "easy"}}, "role must be one of scout"),
        (BATCH | {"label": [True]}, "one answer for each of the 2 items"),
        (BATCH | {"label": [True] * 3}, "one answer for each of the 2 items"),
    ],
)
def test_a_bad_line_is_named_by_its_number(tmp_path, line, fault):
    path = tmp_path / "cases.jsonl"
    bad = line if isinstance(line, bytes) else json.dumps(line).encode()
    path.write_bytes(json.dumps(GOOD).encode() + b"\n\n" + bad)
    with pytest.raises(CaseError, match=f"line 3: .*{fault}"):
        read_cases(path, labelled=True)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(CaseError, match=r"Cannot read .*nothing\.jsonl"):
        read_cases(tmp_path / "nothing.jsonl", labelled=False)


def test_the_committed_cases_are_valid_and_share_no_scenario_with_the_test_part():
    files = {path: read_cases(path, labelled=True) for path in CASES.glob("*.jsonl")}
    held_out = files.pop(HELD_OUT)
    training = [case for cases in files.values() for case in cases]
    assert not {case.task for case in training} & {case.task for case in held_out}
    assert not {case.state for case in training} & {case.state for case in held_out}
    for cases, fewest in ((training, 500), (held_out, 100)):
        counts = Counter(case.point for case in cases)
        assert counts.keys() == LEARNT.keys()
        assert min(counts.values()) >= fewest
