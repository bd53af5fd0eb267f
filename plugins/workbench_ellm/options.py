"""The options of the goal reward."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from workbench import Count, Duration, FilePath, MayChange, NeedsTrust, Options
from workbench_ellm.language import KEY_VARIABLE


class GoalOptions(Options):
    goals: Literal["oracle", "language_model", "all", "uniform"] = Field(
        "oracle", description="Where the goals come from."
    )
    goal_count: Count = Field(5, ge=1, description="Goals a step, when they are uniform.")
    threshold: float = Field(0.99, ge=0, le=1, description="A similarity pays only above this.")
    require_success: bool = Field(True, description="Pay only for an action that succeeded.")
    novelty_bias: bool = Field(True, description="A goal or an action pays once an episode.")
    embedder: Annotated[str, NeedsTrust] = Field(
        "sentence-transformers/all-MiniLM-L6-v2",
        description="A sentence-transformers model on Hugging Face, or a folder.",
    )
    model: Annotated[str, NeedsTrust] = Field(
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        description="The language model: on Hugging Face, in a folder, or its name at the URL.",
    )
    model_url: Annotated[str | None, NeedsTrust, MayChange] = Field(
        None, description=f"An OpenAI-compatible base URL. Its key is read from {KEY_VARIABLE}."
    )
    model_timeout: Annotated[Duration, MayChange] = Field(
        60.0, gt=0, description="Time to wait for that server."
    )
    cache: Annotated[FilePath | None, NeedsTrust, MayChange] = Field(
        None, description="The folder for replies and embeddings; unset, the user's cache folder."
    )

    @field_validator("model_url")
    @classmethod
    def _without_secrets(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "http://unset")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("it must begin with http:// or https://")
        if "@" in parts.netloc or parts.query:
            raise ValueError(f"it would be saved with the run, so put the key in {KEY_VARIABLE}")
        return url
