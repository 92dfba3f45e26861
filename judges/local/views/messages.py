"""What the user types."""

from judges.local.inputs import Input, Meanings, features, pair, share
from judges.local.text import both_ends
from judges.points.input_interjection import InterjectionState
from judges.points.input_preflight import PreflightState
from judges.points.memory_capture import CaptureState
from judges.points.task_frame import FrameState

CALL_CHARACTERS = 100


def frame(state: FrameState, meanings: Meanings) -> Input:
    # The wording decides nearly always, so the reader is spared a goal that may be pages long.
    message, goal = meanings([state.message, state.goal])
    numbers = [message @ goal, share(state.message, state.goal), _asks(state.message)]
    return Input(pair("frame", "", state.message), features(numbers, message), (state.message,))


def capture(state: CaptureState, meanings: Meanings) -> Input:
    row = features([_asks(state.message)], *meanings([state.message]))
    return Input(pair("rule", "", state.message), row, (state.message,))


def preflight(state: PreflightState, meanings: Meanings) -> Input:
    message = both_ends(state.message)
    row = features([_asks(message)], *meanings([message]))
    return Input(pair("kind", "", message), row, (message,))


def interjection(state: InterjectionState, meanings: Meanings) -> Input:
    said, doing = both_ends(state.message), state.doing[:CALL_CHARACTERS]
    message, call = meanings([said, doing])
    numbers = [message @ call, share(said, doing), _asks(said)]
    return Input(pair("interrupt", doing, said), features(numbers, message), (said,))


def _asks(message: str) -> float:
    return message.rstrip().endswith("?") / 2
