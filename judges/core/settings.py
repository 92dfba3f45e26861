"""What a user can set for one decision point."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Mode = Literal["active", "shadow", "off"]


class PointSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    mode: Mode | None = None
    """`shadow` asks and records but changes nothing. Unset, it depends on the judge."""

    judge: str | None = None
    """A cascade for this point alone, written as for `--judge`."""

    yes: Annotated[float, Field(gt=0.5, le=1)] = 0.8
    """A yes is sure from this probability up."""

    no: Annotated[float, Field(ge=0, lt=0.5)] = 0.2
    """A no is sure when the probability of yes is this or less."""

    choice: Annotated[float, Field(gt=0, le=1)] = 0.6
    """A choice or a level is sure from this probability up."""

    supersede: Annotated[float, Field(gt=0.5, le=1)] = 0.9
    """What `hive.relate` needs to retract another bee's finding, where it acts alone."""

    confirm: bool = True
    """Whether the run's own model must confirm a conflict that `hive.relate` sees."""

    pass_unsure: bool | None = None
    """Whether the next judge of a cascade gets an unsure case. Unset: yes, but not for safety."""

    timeout: Annotated[float, Field(gt=0)] = 4.0
    """Seconds of silence from a service that count as no answer."""
