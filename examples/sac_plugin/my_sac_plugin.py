import workbench


@workbench.hookimpl
def register_agents(register: workbench.Register) -> None:
    register("my-sac", "my_sac:SAC", help="Soft actor-critic, from the tutorial.")


@workbench.hookimpl
def register_presets(register: workbench.RegisterPreset) -> None:
    agent = {"hidden": [64, 64], "learning_rate": 1e-3, "gamma": 0.98}
    register({"agent": agent}, env="Pendulum-v1", agent="my-sac")
