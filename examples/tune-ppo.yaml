# workbench tune examples/tune-ppo.yaml
trials: 20

base:
  env: CartPole-v1
  agent: ppo
  budget: 20k
  eval.every: 4k

space:
  agent.learning_rate: {low: 1e-4, high: 1e-2, log: true}
  agent.epochs: {low: 2, high: 20, integer: true}
  agent.hidden: [[32], [64, 64]]
