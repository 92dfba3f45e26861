"""English words that say nothing about a text's subject, which keyword searches ignore."""

STOP_WORDS = frozenset(
    """a an and are as at be by do for from how if in into is it its of on or that the this to what
    when where which with""".split()  # noqa: SIM905
)
"""The words to ignore when searching code."""

PROSE_STOP_WORDS = STOP_WORDS.union(
    """about after all also always any been before but can could did does don had has have here me
    must my never no not now only our please should so than their them then there these they use was
    we were who why will would you your""".split()  # noqa: SIM905
)
"""The words to ignore when searching prose. In code, many of them matter, as in `has_edge`."""
