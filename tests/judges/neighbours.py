"""`python -m tests.judges.neighbours`: how many recorded conflicts lie among the nearest notes."""

from judges.cases import corpus
from judges.core.similarity import nearest
from judges.local.model import shipped_model

COUNTS = (4, 8, 12, 16)


def ranks(boards, search, *, crowded):
    """A crowded board also has the later notes, and those of the repository's other run."""
    for board in boards:
        repository = board.run.rpartition("-")[0]
        same = [other for other in boards if other.run.rpartition("-")[0] == repository]
        for place, note in enumerate(board.notes):
            pool = (
                [each for other in same for each in other.notes] if crowded else board.notes[:place]
            )
            texts = {each.text: each.text for each in pool if each is not note}
            for number in (*note.supersedes, *note.contradicts):
                yield search(note.text, texts, len(texts)).index(board.notes[number - 1].text)


def main():
    boards = [board for part in ("training", "tuning", "held_out") for board in corpus.boards(part)]
    for name, search in (("meaning", shipped_model().nearest), ("words", nearest)):
        for crowded in (False, True):
            found = list(ranks(boards, search, crowded=crowded))
            within = ", ".join(f"{sum(rank < n for rank in found)} within {n}" for n in COUNTS)
            print(f"by {name}{', crowded' * crowded}: of {len(found)} conflicts, {within}")


if __name__ == "__main__":
    main()
