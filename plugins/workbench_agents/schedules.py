"""Values that change with a run's progress, which goes from 0 to 1 over its horizon."""


def anneal_factor(progress: float, anneal: bool) -> float:
    """The multiplier of a learning rate: with `anneal`, it falls linearly from 1 to 0.1."""
    return 1 - 0.9 * progress * anneal
