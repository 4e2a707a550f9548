"""Policies: which ways to ask, when to stop and which answer to give. They make no calls."""

from typing import Annotated

from pydantic import Field

from manyways.programs.policies.adaptive_consistency import AdaptiveConsistency
from manyways.programs.policies.judged import Judged
from manyways.programs.policies.sequential import Sequential
from manyways.programs.policies.vote import Vote

AnyPolicy = Annotated[Vote | AdaptiveConsistency | Judged | Sequential, Field(discriminator="kind")]
"""Every policy that a program file can hold."""
