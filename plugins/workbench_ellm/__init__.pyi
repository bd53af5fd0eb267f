from .reward import GoalReward as GoalReward
