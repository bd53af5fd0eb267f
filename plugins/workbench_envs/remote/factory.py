"""The `remote` environment: finding or starting its server, and learning its spaces."""

import time

import workbench
from workbench import Env, EnvContext, Purpose, State, UserError
from workbench_envs.remote.actions import ActionFormat
from workbench_envs.remote.address import Address
from workbench_envs.remote.client import RemoteEnv
from workbench_envs.remote.dialects import Json, OpenEnv, Rest, probe
from workbench_envs.remote.errors import BadReplyError, DisconnectedError
from workbench_envs.remote.launcher import StartedServer
from workbench_envs.remote.observations import ObservationFormat
from workbench_envs.remote.options import USUAL_URL, RemoteOptions

_POLL_SECONDS = 0.1


class Remote(workbench.Environment):
    """Speaks OpenEnv's WebSocket protocol or the plain REST dialect, whichever the server does."""

    Options = RemoteOptions
    exclusive = True

    def __init__(self, options: RemoteOptions, context: EnvContext) -> None:
        super().__init__(options, context)
        self.address = Address.of(options.url or USUAL_URL, options.headers)
        self._started: StartedServer | None = None
        self._format: ObservationFormat | None = None
        # The order of a reply's fields may differ from that with which the policy was trained.
        self._saved_order = (context.assets or {}).get("observation_fields")

    def make(self, purpose: Purpose, render_mode: str | None = None) -> Env:
        options: RemoteOptions = self.options
        if render_mode:
            raise UserError("A remote environment draws no pictures, so there can be no video.")
        try:
            dialect, schemas = self.find_server()
        except (DisconnectedError, BadReplyError) as error:
            hint = "" if options.command else " Start one, or give env.command."
            raise UserError(
                f"There is no healthy server at {self.address.shown} "
                f"({self.address.scrubbed(error)}).{hint}"
            ) from None
        self.actions = ActionFormat(options, schemas.get("action", {}))
        self._schema = schemas.get("observation")
        if dialect == "rest":
            return RemoteEnv(self, Rest(self.address, options.timeout))
        return RemoteEnv(self, OpenEnv(self.address, options.timeout, options.done == "truncates"))

    def observation_format(self, first: Json) -> ObservationFormat:
        fields = self.options.observation_fields or self._saved_order
        options = self.options.model_copy(update={"observation_fields": fields})
        self._format = ObservationFormat.of(first, self._schema, options)
        return self._format

    def find_server(self) -> tuple[str, Json]:
        """The dialect and schemas of the server, which is started if need be and if we may."""
        options: RemoteOptions = self.options
        try:
            return probe(self.address, options.dialect, options.timeout)
        except DisconnectedError:
            if not options.command:
                raise
        self.close()
        self._started, deadline = (
            StartedServer(options.command),
            time.monotonic() + options.start_timeout,
        )
        while self._started.is_running and (left := deadline - time.monotonic()) > 0:
            try:
                return probe(self.address, options.dialect, min(options.timeout, left))
            except DisconnectedError:
                time.sleep(_POLL_SECONDS)
        fate = f"took over {options.start_timeout:g} s" if self._started.is_running else "ended"
        raise DisconnectedError(
            f"env.command {fate}; it printed: {self._started.stop() or 'nothing'}"
        )

    def assets(self) -> State:
        return {"observation_fields": list(self._format.sizes)} if self._format else {}

    def close(self) -> None:
        if self._started:
            self._started.stop()
            self._started = None
