"""The reliability plot: how often a judge is right, against how sure it says it is."""

from html import escape

from judges.evaluation.questions import QuestionScore
from judges.evaluation.scores import Evaluation

SIDE, MARGIN, COLUMNS = 180, 56, 3
CELL = SIDE + MARGIN + 14


def reliability_svg(evaluation: Evaluation) -> str:
    """Draw one square per question. A calibrated judge's dots lie on the diagonal."""
    squares = [
        _square(point.point if len(point.questions) == 1 else f"{point.point}: {q.question}", q)
        for point in evaluation.points
        for q in point.questions
    ]
    width, height = CELL * min(len(squares), COLUMNS), CELL * -(-len(squares) // COLUMNS)
    placed = (
        f'<g transform="translate({index % COLUMNS * CELL + MARGIN},'
        f'{index // COLUMNS * CELL + 28})">\n{square}\n</g>'
        for index, square in enumerate(squares)
    )
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        ' font-family="sans-serif" font-size="11" text-anchor="middle">',
        '<rect width="100%" height="100%" fill="white"/>',
        *placed,
        "</svg>\n",
    ]
    return "\n".join(lines)


def _square(title: str, question: QuestionScore) -> str:
    most = max((each.cases for each in question.reliability), default=1)
    dots = [
        f'<circle cx="{each.confidence * SIDE:.1f}" cy="{(1 - each.accuracy) * SIDE:.1f}"'
        f' r="{2 + 6 * (each.cases / most) ** 0.5:.1f}" fill="#b45309" fill-opacity="0.75">'
        f"<title>{each.cases} cases</title></circle>"
        for each in question.reliability
    ]
    ticks = [
        f'<text x="{at * SIDE:g}" y="{SIDE + 14}">{at:g}</text>'
        f'<text x="-14" y="{(1 - at) * SIDE + 4:g}">{at:g}</text>'
        for at in (0, 0.5, 1)
    ]
    frame = [
        f'<text x="{SIDE // 2}" y="-12" font-weight="bold">{escape(title)}</text>',
        f'<rect width="{SIDE}" height="{SIDE}" fill="none" stroke="#999"/>',
        f'<path d="M0 {SIDE}L{SIDE} 0" stroke="#999" stroke-dasharray="3"/>',
        f'<text x="{SIDE // 2}" y="{SIDE + 28}">probability given</text>',
        f'<text transform="translate(-32,{SIDE // 2}) rotate(-90)">share right</text>',
    ]
    return "\n".join([*frame, *ticks, *dots])
