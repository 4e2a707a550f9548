"""How much of the budget an attempt must reserve: the most that it could use."""

from dataclasses import dataclass

from manyways.core.chat import ChatRequest
from manyways.core.usage import Usage
from manyways.models.budget import Billing, most_prompt_tokens
from manyways.models.model import Deployment


@dataclass(slots=True)
class Overcharges:
    """How far one deployment has gone beyond what its requests allowed. Later calls reserve that too."""

    hidden_prompt: int = 0
    """The most prompt tokens that the server may be adding."""
    past_max_tokens: int = 0
    markup: float = 1.0
    """The most that it has charged, as a multiple of its listed price."""
    highest_cost: float = 0.0

    def reservation(self, deployment: Deployment, request: ChatRequest, limit: int, *, priced: bool) -> Usage:
        """Return the most that an attempt with this `max_tokens` could use. Its cost is 0 unless `priced`."""
        prompt, reply = most_prompt_tokens(request) + self.hidden_prompt, limit + self.past_max_tokens
        if deployment.price is None or not priced:
            return Usage(1, prompt, reply, None if deployment.price is None else 0.0)
        listed = deployment.price.at_most(prompt, reply, deployment.tier)
        return Usage(1, prompt, reply, max(self.markup * listed, self.highest_cost))

    def note(self, deployment: Deployment, most: Usage, limit: int, used: Usage, billing: Billing) -> None:
        """Compare what an attempt used with its reservation and its `max_tokens`."""
        prompt, reply = used.prompt_tokens, used.completion_tokens
        if prompt > most.prompt_tokens:
            # All of it, since the bound is loose: the excess alone would be too little for a shorter prompt.
            self.hidden_prompt = max(self.hidden_prompt, prompt)
        self.past_max_tokens = max(self.past_max_tokens, reply - limit)
        if used.cost and deployment.price and (billing.cost or billing.tier):
            listed = deployment.price.at_most(prompt, reply, deployment.tier)
            self.markup = max(self.markup, used.cost / listed if listed else 1.0)
            self.highest_cost = max(self.highest_cost, used.cost)
