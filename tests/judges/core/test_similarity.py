from judges.core.similarity import nearest


def test_identifiers_match_however_they_are_spelled():
    candidates = {"F1": "parse_due_date drops the zone", "F2": "the cache is never cleared"}
    assert nearest("parseDueDates is the culprit", candidates, 1) == ["F1"]


def test_a_rare_word_outweighs_common_ones():
    candidates = {"rare": "redis restarted", **{f"F{n}": f"the test fails {n}" for n in range(9)}}
    assert nearest("the test fails without redis", candidates, 1) == ["rare"]


def test_a_short_list_comes_back_whole_and_ties_go_to_the_latest():
    assert nearest("", {"F1": "one", "F2": "", "F3": "three"}, 5) == ["F3", "F2", "F1"]
