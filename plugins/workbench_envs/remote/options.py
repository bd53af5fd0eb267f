"""The options of `remote`. Their saved form holds no credentials."""

import re
import shlex
from typing import Annotated, Literal, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from workbench import Count, Duration, MayChange, NeedsTrust, Options
from workbench_envs.remote.address import Address, without_credentials

USUAL_URL = "http://127.0.0.1:8000"


class RemoteOptions(Options):
    url: Annotated[str | None, NeedsTrust, MayChange] = Field(
        None, description=f"The server; unset, {USUAL_URL}. Its login and query are not saved."
    )
    headers: Annotated[dict[str, str], MayChange] = Field(
        {}, description="HTTP headers, such as Authorization. They are not saved."
    )
    command: Annotated[str | None, NeedsTrust, MayChange] = Field(
        None, description="Starts a server if none is healthy at the URL. No shell reads it."
    )
    dialect: Literal["auto", "openenv", "rest"] = Field(
        "auto", description="The server's protocol; auto asks it."
    )
    task: str | None = Field(None, description="Sent with each reset.")
    action_size: Count | None = Field(
        None, ge=1, le=65536, description="Continuous actions; unset, the server's schema says."
    )
    action_low: float | list[float] = Field(-1.0, description="Their lower bound, or one for each.")
    action_high: float | list[float] = Field(1.0, description="Their upper bound, or one for each.")
    action_count: Count | None = Field(
        None, ge=1, le=65536, description="Discrete actions, sent as numbers from 0."
    )
    action_field: str | None = Field(
        None, description="The field that takes those; unset, the schema's numeric ones."
    )
    observation_fields: list[str] | None = Field(
        None, min_length=1, description="What is observed; unset, every field that holds numbers."
    )
    observation_size: Count | None = Field(
        None, ge=1, description="If set, another count of numbers is refused."
    )
    done: Literal["terminates", "truncates"] = Field(
        "terminates", description="What OpenEnv's done means, unless the reply says truncated."
    )
    timeout: Annotated[Duration, MayChange] = Field(30.0, gt=0, description="Limit on a request.")
    reconnects: Annotated[Count, MayChange] = Field(
        5, description="Tries after a lost connection, with no step between, before the run stops."
    )
    start_timeout: Annotated[Duration, MayChange] = Field(
        60.0, gt=0, description="Time for the command's server to become healthy."
    )

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str | None) -> str | None:
        Address.of(url or USUAL_URL, {})
        return url

    @field_validator("headers")
    @classmethod
    def _are_sendable(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if not (re.fullmatch(r"[A-Za-z0-9_.-]+", name) and re.fullmatch(r"[ -~]*", value)):
                raise ValueError(f"the header {name!r} has a character that HTTP does not allow")
        return headers

    @field_validator("command")
    @classmethod
    def _has_words(cls, command: str | None) -> str | None:
        if command is not None and not shlex.split(command):
            raise ValueError("it is empty")
        return command

    @model_validator(mode="after")
    def _has_one_kind_of_action(self) -> Self:
        if self.action_size and self.action_count:
            raise ValueError("give action_size or action_count, not both")
        return self

    @field_serializer("url", when_used="json")
    def _saved_url(self, url: str | None) -> str | None:
        return url and without_credentials(url)

    @field_serializer("headers", when_used="json")
    def _saved_headers(self, headers: dict[str, str]) -> dict[str, str]:
        return {}
