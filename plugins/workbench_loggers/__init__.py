"""The standard loggers. The modules are private."""

from workbench import Register, hookimpl

WORKBENCH_API = 1


@hookimpl
def register_loggers(register: Register) -> None:
    register(
        "progress",
        f"{__name__}.progress:Progress",
        help="A live bar on a terminal, and plain lines elsewhere.",
        default=True,
        display=True,
    )
    register("jsonl", f"{__name__}.tables:JsonLines", help="Writes metrics.jsonl.", default=True)
    register("csv", f"{__name__}.tables:Csv", help="Writes metrics.csv.", default=True)
    register("video", f"{__name__}.video:Video", help="Records an episode at each evaluation.")
    register(
        "tensorboard",
        f"{__name__}.to_tensorboard:TensorBoard",
        help="Writes tensorboard/. Needs the tensorboard extra.",
    )
    register(
        "mlflow", f"{__name__}.to_mlflow:MLflow", help="Logs to MLflow. Needs the mlflow extra."
    )
    register(
        "wandb",
        f"{__name__}.to_wandb:Wandb",
        help="Logs to Weights & Biases. Needs the wandb extra.",
    )
