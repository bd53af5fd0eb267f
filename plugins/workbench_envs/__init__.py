"""Gymnasium ids, servers, a battery, and tasks for meta agents. The modules are private."""

from workbench import Register, RegisterPreset, hookimpl

WORKBENCH_API = 1


@hookimpl
def register_envs(register: Register) -> None:
    register(
        "gymnasium",
        f"{__name__}.by_id:GymnasiumId",
        help="Give any Gymnasium id, such as CartPole-v1 or module:Id, as the name.",
        default=True,
    )
    register(
        "remote",
        f"{__name__}.remote.factory:Remote",
        help="An environment behind an OpenEnv or REST server.",
    )
    register("battery", f"{__name__}.battery:Battery", help="Charge and discharge a grid battery.")
    register(
        "navigation2d",
        f"{__name__}.navigation:Navigation",
        help="Reach an unseen point; a task is the point.",
    )
    register(
        "halfcheetah-direction",
        f"{__name__}.cheetah:Direction",
        help="Run; a task is forward or backward. Needs the mujoco extra.",
    )
    register(
        "halfcheetah-velocity",
        f"{__name__}.cheetah:Velocity",
        help="Run; a task is the speed. Needs the mujoco extra.",
    )


@hookimpl
def register_commands(register: Register) -> None:
    register(
        "serve",
        f"{__name__}.remote.cli:serve",
        help="Put an environment behind OpenEnv's protocol.",
    )


@hookimpl
def register_presets(register: RegisterPreset) -> None:
    agent = {"episodes": 40, "inner_rate": 0.25, "anneal": True}
    settings = {"agent": agent, "eval": {"episodes": 40}, "window": 800}
    register(settings, env="navigation2d", agent="maml")
    measures = [["impact_x", -1, 1, 50], ["impact_y_velocity", -3, 0, 50]]
    grid = {"measures": measures, "qd_offset": -600, "bias": False}
    searches = {"map-elites": {}, "cma-mae": {"batch_size": 30, "sigma": 1, "learning_rate": 1}}
    for name, search in searches.items():
        settings = {"wrappers": [f"{__name__}.lander:ImpactMeasures"], "agent": grid | search}
        register(settings, env="LunarLander-v3", agent=name)
