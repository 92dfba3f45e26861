"""`classifier:PROVIDER/MODEL`: Cloudflare's Clef, OpenAI's Decisions, or any host of jev."""

import json
from typing import Any

from pydantic import JsonValue

from judges.backends.service import ServiceJudge, base_url
from judges.backends.system_one import HOSTS, SystemOne, build_at, cloudflare_url
from judges.core.errors import JudgeSetupError, NoAnswerError
from judges.core.judge import Judge, JudgeContext
from judges.core.questions import Choice, Question, Questions, Score, YesNo, yes_no


class Decisions(ServiceJudge):
    """A judge that calls OpenAI's Decisions API."""

    def request(self, state: JsonValue, questions: Questions) -> JsonValue:
        return {
            "model": self.model,
            "input": json.dumps(state, ensure_ascii=False),
            "questions": [{"name": name, **_question(q)} for name, q in questions.items()],
        }

    def read(self, body: Any, questions: Questions) -> object:
        in_order = zip(questions, body["answers"], strict=True)
        return {name: _answer(given, questions[name]) for name, given in in_order}


def build(name: str, context: JudgeContext) -> Judge:
    provider, _, model = name.partition(":")[2].partition("/")
    provider = provider.lower()
    if not model or provider not in ("openai", *HOSTS):
        raise JudgeSetupError(
            f"{name!r} names no classifier. Write classifier:PROVIDER/MODEL, where PROVIDER is"
            f" one of openai, {', '.join(HOSTS)}."
        )
    if provider == "openai":
        url = base_url(context, "OPENAI_BASE_URL", "https://api.openai.com/v1")
        key = context.require("OPENAI_API_KEY", name)
        return Decisions(name, f"{url}/decisions", key, model, context)
    clef = model.removeprefix("@cf/cloudflare/")
    if provider == "cloudflare" and clef.startswith("clef"):
        key = context.require(HOSTS[provider].key_variable, name)
        url = f"{cloudflare_url(name, context)}/@cf/cloudflare/{clef}"
        return SystemOne(name, url, key, clef, context)
    return build_at(provider, model, name, context)


def _question(question: Question) -> dict[str, JsonValue]:
    text, options = question.instructions, question.options.items()
    match question:
        case YesNo(yes=yes, no=no):
            return {"type": "predicate", "instructions": f"{text}\nTrue: {yes}\nFalse: {no}"}
        case Choice():
            choices: JsonValue = [{"value": key, "description": about} for key, about in options]
            return {"type": "choice", "instructions": text, "choices": choices}
        case Score():
            levels: JsonValue = [{"label": key, "description": about} for key, about in options]
            return {"type": "score", "instructions": text, "levels": levels}


def _answer(given: Any, question: Question) -> object:
    if given.get("type") == "refusal":
        raise NoAnswerError("the service declined the question")
    match question:
        case YesNo():
            return yes_no(given["probability"])
        case Choice():
            if given["choice"] not in question.options:
                raise NoAnswerError("the choice is not among the options")
            return {each["value"]: each["probability"] for each in given["probabilities"]}
        case Score():
            return {each["label"]: each["probability"] for each in given["probabilities"]}
