"""Tells from its wording whether a user's sentence is an instruction, and how long it applies.

A judge mistakes many descriptions for rules, so a sentence becomes a constraint or a lesson only if
it is also worded like one. The patterns cover English only.
"""

import re
from bisect import bisect_right

from store.projections.messages import Message


def _any_of(words: str) -> str:
    """Return a pattern that matches any of the words. A `_` in a word stands for a space."""
    return f"(?:{'|'.join(words.split()).replace('_', ' ')})"


def _pattern(*alternatives: str) -> re.Pattern[str]:
    """Compile alternatives, each of which must end at the end of a word."""
    return re.compile("|".join(rf"(?:{each})(?![\w'-])" for each in alternatives))


_WORK = _any_of("""
    add address alter amend answer apply ask assume avoid branch break build bump call change check
    cite comment commit confirm convert copy create delete depend deploy describe disable document
    edit explain favou?r fix follow force force-push format give guess hard-?code import include
    indent install introduce keep leave limit lint log make mark mention merge mock modify move name
    open overwrite pass pin prefer prefix preserve publish push put quote read rebase refactor refer
    reformat regenerate release rely remove rename reply respect restrict reuse review rewrite run
    say share sign skip sort source spell squash stage start stay steer stick stop store talk tell
    test touch treat trust try update upgrade upload use validate verify work wrap write
""")
"""Verbs for what an agent does. "Always return 404" is more likely about the program."""
_LEAD_IN = _any_of("""
    please pls and but also so just then now ok okay oh no actually again note important rule btw
    by_the_way one_more_thing whatever_you_do for_now this_time (?:can|could|would)_you
    i_(?:want|need|would_like)_you_to i'd_like_you_to
""")
_YOU = _any_of("you_(?:must|should|have_to|need_to|are_to) make_sure_(?:to|you) be_sure_to")
_START = rf"^(?:{_LEAD_IN}[,:!]? )*(?:{_YOU} )?"
_DONT = r"(?:don't|dont|do not)"
_NOT_AN_ORDER = _any_of("know see understand think get have remember recall mind care seem")
_NO_SUBJECT = r"(?! (?:is|are|was|were|has|does|did|fails?|failed|should|will|can|\w+n't|of)\b)"
"""Rules out a word that is the subject and not a verb, as in "Build fails on Windows"."""
_ORDER = rf"(?:{_WORK}{_NO_SUBJECT}|do (?:it|this|a)|{_DONT} (?!{_NOT_AN_ORDER}\b)\w+)"
_FROM_NOW = _any_of("""
    from_now_on from_here_on henceforth as_a_rule as_a_general_rule
    (?:in|for)_(?:all_|every_)?(?:future|later)_(?:sessions?|work|tasks?)
""")
_FUTURE = rf"(?:{_FROM_NOW}|going forward|in (?:the )?future)"
_HERE = r"in this (?:repo|repository|project|codebase|code base)"
_WE = r"we (?!(?:are|were|have|had|get|got|see|saw|hit|ran|found|keep \w+ing|\w+[^e]ed)\b)\w+"
_ALWAYS = rf"(?:always|never|never ever|{_DONT} ever) (?:{_WORK}|do)(?! into| out of)"
_REMEMBER = r"(?:remember|keep in mind)"

_STANDING = _pattern(
    rf"{_START}{_ALWAYS}",
    rf"{_START}(?:{_FUTURE}|{_HERE})[,:]? (?:please )?(?:{_YOU} )?"
    rf"(?:(?:always|never|only) \w*[^\Ws]|{_ORDER}|{_WE})",
    rf"{_START}{_REMEMBER}(?::| for (?:the future|next time)[,:]?) \S+",
    rf"{_START}{_REMEMBER}(?: to| that|,)? (?:always|never|{_WE})",
    rf"{_START}(?!fix|make)(?:{_ORDER}|show)(?!.* so ).*"
    rf"(?:{_FROM_NOW}|(?:going forward|, always|, ever)\W*$)",
    rf"{_START}we (?:always |never |only |{_DONT} )?{_WORK}\b.*{_HERE}",
    rf", (?:so )?(?:please )?remember (?:that|this)(?: {_FUTURE})?\W*$",
)
"""A rule that is meant to last, such as "Always run the linter"."""
_STANDING_UNLESS_A_BUG = _pattern(
    rf"{_START}(?:{_FROM_NOW}[,:]?|going forward,|{_REMEMBER}(?:,| that)) \S+",
    rf"{_START}(?:we {_ALWAYS}|{_HERE}\b.*\b(?:always|never))",
)
"""The same, but also used in bug reports: "We always run it with -v, and it hangs"."""
_KEEP_THAT = _pattern(rf"{_START}remember (?:that|this|it)(?: {_FUTURE}| for next time)?\W*$")
""""Remember that", which makes a rule of the sentence before it."""
_REQUEST = _pattern(r"(?:can|could|would) you")
_FOR_THIS_TASK = _pattern(
    r"\b(?:for now|this time|right now|today|for the moment)",
    r"\b(?:for|in|on|during) this (?:one|task|job|run|fix|change|bug|issue|pr|patch|branch)",
    # A ban on all changes would block any later work, so it cannot be meant to last.
    r"\b(?:modify|change|edit|touch|write(?: to)?) (?:anything|any (?:files?|code))(?=\W*$)",
)
_FOR_THIS_SESSION = _pattern(r"\b(?:this|the whole) (?:whole )?(?:chat|session|conversation)")

_CHANGED = _any_of("""
    touched changed modified edited altered renamed moved removed deleted rewritten added committed
""")
_INSTRUCTION = _pattern(
    rf"{_START}(?:(?:only|always|never) )?{_ORDER}",
    rf"{_START}(?:never (?!mind)\w*[^\Wsd]|under no circumstances|whenever you|i prefer)",
    rf"{_START}(?:hands off|nothing but|at most|be (?:careful|brief)|no need to|remember to)",
    rf"{_START}no (?!idea|luck|errors?|output|matter|such)(?!.*\b(?:is|are|was|were|\w+ed)\b)\S+",
    rf"[,;:] (?:so |but |and )?(?:please )?(?:{_DONT} {_WORK}|keep|leave|stay|stick|steer|avoid)",
    r"(?:[,;] so no|\bwithout (?:chang|touch|modify|edit|break|add)ing)",
    r"\byou (?:must|mustn't|should not|shouldn't|may not|may only|can only|are not)",
    r"\b(?:i'?d (?:rather|prefer)|i don't want you|we can(?:'t|not) (?:change|add|touch|use))",
    r"\b(?:off[- ]limits|off the table|hands off|out of scope|not allowed to)",
    rf"\b(?:(?:must|should|may|can) ?(?:not|n't|never)|not to) be {_CHANGED}",
    r"\b(?:must|may) ?(?:not|n't|never) (?:change|break)",
    r"\b(?:must|ha(?:s|ve) to|needs? to) (?:still|stay|remain|keep)",
    r"^(?:\S+ ){1,3}only(?:,| please|\W*$)",
)
_REQUIREMENT = _pattern(
    r"\b(?:must(?! have been| be something)|mustn't|ha(?:s|ve) to|needs? to)",
    r"\b(?:may not|can(?:'?t|not))",
    r"\b(?:stays?|frozen|at most|max|not to|nothing|nobody|not an option|out of the question)",
    r"(?:^|, )no \w+",
)
"""Wording that limits the work in a request, but only states what is expected in a bug report."""
_BUG_REPORT = _pattern(
    r"\b(?:bug|crash\w*|fail\w*|errors?|exception|traceback|regression|broken|wrong|hangs?"
    r"|should\w*|shouldn't|expected|instead of|doesn't|does not|isn't|never \w+s|happens?)"
)
_ENGLISH = _pattern(
    rf"\b(?:the|is|are|to|of|and|not|it|this|that|with|for|on|when|after|gives|{_WORK}|\w+n't)",
    r"\b(?:never|always|only|please|thanks|must|you)",
    _BUG_REPORT.pattern,
)
_SHOWS_A_RESULT = re.compile(r"\b(?:gives|gave|returns|prints|shows|raises|throws)\b")
_NEW_TASK = _pattern(
    rf"{_START}(?:on to (?:a|the) |an? )?(?:new|next|another|different|unrelated|separate) "
    r"(?:task|job|question|topic)(?= ?[:,.!-]|$)",
    rf"{_START}moving on",
)
_JOB = _any_of("""
    add apply build change convert create delete document edit find fix implement investigate make
    migrate move optimi[sz]e port refactor remove rename replace review rewrite speed_up update
    upgrade write
""")
_ASKS_FOR_WORK = _pattern(
    rf"{_START}(?:(?:thanks|great|good|yes|next|let's|go ahead and)[,!]? )*{_START[1:]}"
    rf"{_JOB}(?! sure){_NO_SUBJECT}"
)
_ADDS_TO_THE_TASK = _pattern(
    r"^(?:no(?=,)|and|but|actually)", r"\b(?:also|as well|still|again|too(?=\W*$))"
)

_SECTION = _any_of("""
    describe_the_bug (?:steps_|how_)?to_reproduce reproduction(?:_steps)? what_happened
    (?:expected|actual|current|observed)(?:_behaviou?r|_results?|_output)?
""")
_HEADING = rf"^[#* \t]*{_SECTION}(?:[* \t]*:|[*? \t]*$)"
_INTRODUCTION = (
    r"\b(?:says?|said|wrote|writes|reads|prints?|reports?|reported|issue|ticket|output|logs?"
    r"|error|message|e-?mail|readme|docs|comment|below|following|(?:review|summari[sz]e) this)"
    r"\b[^\n.:]{0,40}:(?=\s)"
)
_QUOTED = re.compile(
    r"(?ims)```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|<!--.*?(?:-->|\Z)|^[ \t]*>[^\n]*"
    r"|^(?: {4}|\t)(?![ \t]*[-*] )[^\n]*|(?<!\w)\"[^\"]{0,2000}\"|\u201c[^\u201d]{0,2000}\u201d"
    rf"|{_HEADING}[* \t]*\s*.*?(?:\n[ \t\r]*\n|\Z)"
)
"""Text that is not the user's own words: code, quotations, and sections of an issue template."""
_PASTE = re.compile(rf"(?im){_HEADING}|{_INTRODUCTION}|^diff --git |^Traceback \(")
"""The start of pasted text. Nothing marks its end, so all that follows may be someone else's."""


class Phrasing:
    """Analyses one message. Each method that takes a `sentence` expects one of its sentences."""

    def __init__(self, message: Message) -> None:
        self._text = message.text
        self._sentences = message.sentences
        self._quote_edges = [at for each in _QUOTED.finditer(self._text) for at in each.span()]
        paste = _PASTE.search(self._text)
        self._own_until = paste.end() if paste else len(self._text)
        self._is_foreign = not _ENGLISH.search(_plain(self._text))
        self._reports_a_bug = bool(_BUG_REPORT.search(_plain(self._text)))

    @property
    def opens_a_task(self) -> bool:
        """Whether the message announces a new task, as in "Next task: ..."."""
        return any(_NEW_TASK.search(_plain(each)) for each in self._sentences[:2])

    @property
    def asks_for_other_work(self) -> bool:
        """Whether the message asks for work, with no word such as "also" to tie it to the last."""
        own = [_plain(each) for each in self._sentences if not self.is_quoted(each)]
        return any(map(_ASKS_FOR_WORK.search, own)) and not any(map(_ADDS_TO_THE_TASK.search, own))

    def is_quoted(self, sentence: str) -> bool:
        """Whether the sentence occurs only inside quotations or code."""
        return self._offset(sentence) is None

    def is_instruction(self, sentence: str) -> bool:
        """Whether it tells the agent how to work, and not what the program does or should do.

        "Keep the public API" is an instruction, and "The bar should show 20/20" is not. "It has to
        run on Windows" is one unless the message reports a bug. Quoted text and the paragraph under
        a heading such as "Expected behaviour" never are.
        """
        plain = _plain(sentence)
        if self.is_quoted(sentence):
            return False
        if plain.endswith("?") and not _REQUEST.match(plain):
            return False
        if self._is_foreign:
            return True  # The message is not English, so only the judge can tell.
        is_requirement = _REQUIREMENT.search(plain) and not self._reports_a_bug
        return bool(is_requirement or _INSTRUCTION.search(plain)) or self.is_rule(sentence)

    def is_rule(self, sentence: str) -> bool:
        """Whether the user states it as a rule for later sessions too."""
        plain, offset = _plain(sentence), self._offset(sentence)
        if offset is None or offset >= self._own_until or _KEEP_THAT.search(plain):
            return False
        if _FOR_THIS_TASK.search(plain) or _FOR_THIS_SESSION.search(plain):
            return False
        if plain.endswith("?") and not _REQUEST.match(plain):
            return False
        if _STANDING_UNLESS_A_BUG.search(plain) and not self._reports_a_bug:
            return True
        following = self._sentences[self._sentences.index(sentence) + 1 :][:1]
        return bool(_STANDING.search(plain)) or any(_KEEP_THAT.search(_plain(x)) for x in following)

    def may_be_a_rule(self, sentence: str) -> bool:
        """Whether it is worth asking the user if this is a rule.

        A description of a bug, or of what a call returns, is not.
        """
        describes = self._reports_a_bug or _SHOWS_A_RESULT.search(sentence)
        return self.is_instruction(sentence) or not (describes or self.is_quoted(sentence))

    def outlasts_the_task(self, sentence: str) -> bool:
        """Whether it is a lasting rule, or is said to apply to the whole session."""
        return self.is_rule(sentence) or bool(_FOR_THIS_SESSION.search(_plain(sentence)))

    def _offset(self, sentence: str) -> int | None:
        """Return the offset of the sentence's first occurrence outside a quotation, if any."""
        starts = (each.start() for each in re.finditer(re.escape(sentence), self._text))
        return next((at for at in starts if bisect_right(self._quote_edges, at) % 2 == 0), None)


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("\u2019", "'").replace("**", "").split())
