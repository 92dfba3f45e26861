"""Views for the points that classify a user's message."""

from judges.local.inputs import Embed, Input, features, pair, word_overlap
from judges.local.text import both_ends
from judges.points.input_interjection import InterjectionState
from judges.points.input_preflight import PreflightState
from judges.points.memory_capture import CaptureState
from judges.points.task_frame import FrameState

CALL_CHARACTERS = 100


def frame(state: FrameState, embed: Embed) -> Input:
    # The message alone nearly always decides, so the reader gets no goal, which may be long.
    message, goal = embed([state.message, state.goal])
    numbers = [message @ goal, word_overlap(state.message, state.goal), _asks(state.message)]
    return Input(pair("frame", "", state.message), features(numbers, message), (state.message,))


def capture(state: CaptureState, embed: Embed) -> Input:
    row = features([_asks(state.message)], *embed([state.message]))
    return Input(pair("rule", "", state.message), row, (state.message,))


def preflight(state: PreflightState, embed: Embed) -> Input:
    message = both_ends(state.message)
    row = features([_asks(message)], *embed([message]))
    return Input(pair("kind", "", message), row, (message,))


def interjection(state: InterjectionState, embed: Embed) -> Input:
    said, doing = both_ends(state.message), state.doing[:CALL_CHARACTERS]
    message, call = embed([said, doing])
    numbers = [message @ call, word_overlap(said, doing), _asks(said)]
    return Input(pair("interrupt", doing, said), features(numbers, message), (said,))


def _asks(message: str) -> float:
    return message.rstrip().endswith("?") / 2
