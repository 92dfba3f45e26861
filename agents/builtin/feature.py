"""Lists the built-in tools and hooks."""

from agents.builtin.hooks.constraints import ConstraintCheck
from agents.builtin.hooks.loop_detector import LoopDetector
from agents.builtin.hooks.needs import NeedsCheck
from agents.builtin.hooks.permissions import PermissionCheck
from agents.builtin.hooks.steering import DeliverMessages
from agents.builtin.tools.board import ReadBoard
from agents.builtin.tools.delegate import Delegate
from agents.builtin.tools.edit import Edit
from agents.builtin.tools.glob import Glob
from agents.builtin.tools.grep import Grep
from agents.builtin.tools.note import CheckFinding, Note
from agents.builtin.tools.read import Read
from agents.builtin.tools.retract import Retract, Settle, Withdraw
from agents.builtin.tools.shell import Shell
from agents.builtin.tools.write import Write
from agents.core.actor_context import ActorContext
from agents.core.feature import Feature
from agents.core.hook import Hook
from store.journal.journal import Journal


def _hooks(journal: Journal, context: ActorContext) -> list[Hook]:
    # Constraints come before permissions, so nobody is asked to approve what the user forbade.
    kinds = (DeliverMessages, LoopDetector, ConstraintCheck, PermissionCheck, NeedsCheck)
    return [kind(journal, context) for kind in kinds]


FEATURE = Feature(
    tools=[
        Read(),
        Grep(),
        Glob(),
        Edit(),
        Write(),
        Shell(),
        Note(),
        Withdraw(),
        ReadBoard(),
        Settle(),
        CheckFinding(),
        Retract(),
        Delegate(),
    ],
    hooks=_hooks,
)
