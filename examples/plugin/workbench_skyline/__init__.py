"""An example plugin. Targets are named as text, so that listing them imports nothing heavy."""

from workbench import Register, RegisterExtension, RegisterPreset, hookimpl

WORKBENCH_API = 1


@hookimpl
def register_envs(register: Register) -> None:
    register(
        "skyline", "workbench_skyline.env:Skyline", help="Build towers to an architect's plan."
    )


@hookimpl
def register_agents(register: Register) -> None:
    register("cem", "workbench_skyline.agent:CrossEntropy", help="The cross-entropy method.")


@hookimpl
def register_loggers(register: Register) -> None:
    register("records", "workbench_skyline.logger:Records", help="Lists each new best episode.")


@hookimpl
def register_presets(register: RegisterPreset) -> None:
    register({"agent.population": 16, "loggers": ["records"]}, env="skyline", agent="cem")


@hookimpl
def register_extensions(register: RegisterExtension) -> None:
    register("olgen.terms", "coins", "workbench_skyline.terms:coins", help="Pays for coins.")
