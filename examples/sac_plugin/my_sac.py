import copy

import torch
from pydantic import Field
from torch import Tensor

import workbench
from workbench import nn


class SAC(nn.TorchOffPolicyAgent):
    """Soft actor-critic (Haarnoja et al., 2018)."""

    action_kinds = ("continuous",)

    class Options(workbench.OffPolicyOptions):
        hidden: list[int] = Field([256, 256], description="Hidden layer sizes.")
        learning_rate: float = Field(3e-4, gt=0, description="Adam's learning rate.")
        tau: float = Field(0.005, gt=0, le=1, description="Polyak averaging coefficient τ.")

    def build(self) -> None:
        context, hidden, size = self.context, self.options.hidden, self.context.action_size
        self.policy = nn.Network(context, hidden, outputs=2 * size)
        self.actor = nn.TorchActor(self.policy, context, nn.TanhGaussian)
        self.critics = torch.nn.ModuleList(nn.Network(context, hidden, 1, size) for _ in range(2))
        self.targets = copy.deepcopy(self.critics)
        self.alpha = nn.Temperature(target_entropy=-size)
        self.actor_optimizer = nn.adam([self.policy, self.alpha], self.options.learning_rate)
        self.critic_optimizer = nn.adam(self.critics, self.options.learning_rate)

    def learn(self, batch: nn.TensorBatch, progress: float) -> dict[str, Tensor]:
        with torch.no_grad():
            actions, log_probs = self.sample(batch.next_observations)
            next_q = q_values(self.targets, batch.next_observations, actions).amin(0)
            td_target = batch.rewards + batch.discounts * (next_q - self.alpha() * log_probs)
        critic_loss = self.critic_loss(
            q_values(self.critics, batch.observations, batch.actions), td_target
        )
        nn.minimize(critic_loss, self.critic_optimizer)
        nn.polyak_update(self.targets, self.critics, self.options.tau)

        actions, log_probs = self.sample(batch.observations)
        q = q_values(self.critics, batch.observations, actions).amin(0)
        actor_loss = (self.alpha() * log_probs - q).mean()
        nn.minimize(actor_loss + self.alpha.loss(log_probs), self.actor_optimizer)
        return {"loss/critic": critic_loss, "loss/actor": actor_loss, "entropy": -log_probs}

    def critic_loss(self, q: Tensor, td_target: Tensor) -> Tensor:
        return (q - td_target).square().mean()

    def sample(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return nn.TanhGaussian(self.policy(observations)).rsample_with_log_prob()


def q_values(critics: torch.nn.ModuleList, observations: Tensor, actions: Tensor) -> Tensor:
    """Of shape (critics, batch)."""
    return torch.stack([critic(observations, actions)[:, 0] for critic in critics])
