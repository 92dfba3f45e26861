from hive.inspector.findings import arrange


def test_a_finding_stands_right_of_what_it_refers_to_and_links_do_not_cross_needlessly():
    links = [("F3", "F2"), ("F4", "F1"), ("F5", "F3"), ("F5", "F4"), ("F5", "F1")]

    linked, alone = arrange([f"F{number}" for number in range(1, 7)], links)

    assert linked == {"F1": (0, 0), "F2": (0, 1), "F4": (1, 0), "F3": (1, 1), "F5": (2, 0.5)}
    assert alone == {"F6": (0, 0)}
