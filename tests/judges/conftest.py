import pytest

from judges.panel import Panel


async def no_chat(model, system, prompt, bill):
    raise AssertionError("no chat model should be asked")


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def make_panel(warnings):
    def make(judge, environ=None, *, points=None, chat=no_chat, small_model=None, adapted=None):
        return Panel(
            judge,
            points or {},
            environ=environ or {},
            chat=chat,
            small_model=small_model,
            warn=warnings.append,
            adapted=adapted,
        )

    return make
