"""The daemon's list of outputs, and how a reload changes it."""

import logging
import selectors
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

from radard.daemon.loop import Done
from radard.daemon.outputs.feedback import Feedback
from radard.daemon.outputs.messages import FeedbackMessage, GestureMessage, Message, Stamper
from radard.daemon.outputs.output import Controls, Output, OutputStatus, SensorInfo
from radard.daemon.outputs.zeromq.publisher import ZmqPublisher
from radard.daemon.settings import Settings, SettingsError
from radard.daemon.settings.plan import Plan
from radard.errors import RadardError

if TYPE_CHECKING:
    from radard.daemon.outputs.actions.runner import ActionRunner
    from radard.daemon.outputs.history.recorder import HistoryRecorder

log = logging.getLogger(__name__)


class Outputs:
    def __init__(
        self,
        plan: Plan,
        selector: selectors.BaseSelector,
        controls: Controls,
        on_subscribe: Callable[[], None],
        keep_trying: bool,
    ) -> None:
        """`keep_trying` waits for a ZeroMQ address that is taken or not up yet, and serves the rest."""
        self.stamper = Stamper()
        self._selector, self._controls, self._on_subscribe = selector, controls, on_subscribe
        self._sensors: Sequence[SensorInfo] = ()
        # Beside ZeroMQ and the actions, by name, each with the settings that it was made from.
        self._others: dict[str, tuple[object, Output]] = {}
        keep_trying = keep_trying or bool(plan.settings.zmq.secret_key_file and not plan.access)
        self._actions: ActionRunner | None = None
        self._feedback = Feedback()
        self._replace(
            plan.settings, lambda: self._use_zmq(ZmqPublisher(plan.settings.zmq, plan.access, keep_trying))
        )

    def _wanted(self, settings: Settings) -> Iterator[tuple[str, object, Callable[[], Output]]]:
        """A new output goes here. Each is imported only when it is wanted, to keep the daemon small."""
        if settings.mqtt:
            from radard.daemon.outputs.mqtt.publisher import MqttPublisher

            yield "mqtt", settings.mqtt, partial(MqttPublisher, settings.mqtt, self._controls)
        if settings.history.enabled:
            from radard.daemon.outputs.history.recorder import HistoryRecorder

            arguments = settings.state_folder, settings.history
            yield "history", arguments, partial(HistoryRecorder, *arguments)

    def __iter__(self) -> Iterator[Output]:
        yield self._zmq
        # Before the history, which notes their last failures when they are closed.
        if self._actions:
            yield self._actions
        yield from (output for _, output in self._others.values())

    def reconfigure(self, plan: Plan) -> None:
        """All or nothing. An output whose settings are the same goes on undisturbed."""
        if (mqtt := plan.settings.mqtt) and mqtt != self._others.get("mqtt", (None,))[0]:
            from radard.daemon.outputs.mqtt.credentials import read_credentials

            # A mistyped path must not end a connection that works.
            read_credentials(mqtt)
        self._replace(plan.settings, partial(self._reconfigure_zmq, plan))
        self._sensors = ()

    def _replace(self, settings: Settings, replace_zmq: Callable[[], None]) -> None:
        new: dict[str, tuple[object, Output]] = {}
        try:
            for name, key, create in self._wanted(settings):
                unchanged = name in self._others and self._others[name][0] == key
                new[name] = self._others[name] if unchanged else (key, _create(create))
            replace_zmq()
            self._others, new = new, self._others
        finally:
            for name, entry in new.items():
                if entry is not self._others.get(name):
                    entry[1].close()
        if settings.actions and not self._actions:
            from radard.daemon.outputs.actions.runner import ActionRunner

            self._actions = ActionRunner(settings.path.parent, settings.state_folder, self._note_failure)
        if self._actions:
            self._actions.configure(settings.actions, settings.keyboard)

    def announce(self, sensors: Sequence[SensorInfo]) -> None:
        if sensors != self._sensors:
            self._sensors = sensors
            self._feedback.announce(sensors)
            for output in self:
                output.announce(sensors)

    def publish(self, message: Message) -> None:
        self._unchecked = True
        for output in self:
            try:
                output.publish(message)
            except Exception:
                log.exception("the output %s failed; the others go on", type(output).__name__)
        if cue := self._feedback.read(message):
            gesture = message.gesture if isinstance(message, GestureMessage) else None
            self.publish(self.stamper.stamp(FeedbackMessage, message.sensor, cue=cue, gesture=gesture))

    def statuses(self) -> list[OutputStatus]:
        return [output.status() for output in self]

    def close(self) -> None:
        for output in self:
            output.close()

    def try_action(self, name: str, sensor: str | None, done: Done) -> None:
        """`done` may be called from another thread."""
        if not self._actions:
            raise RadardError("the daemon has no action; add an [[action]] table, and run `radard reload`")
        self._actions.try_action(name, done, sensor)

    def _note_failure(self, action: str, problem: str) -> None:
        if entry := self._others.get("history"):
            cast("HistoryRecorder", entry[1]).note_failure(action, problem)

    # ZeroMQ is always there, and alone among the outputs is served by the loop.

    def wants_windows(self, sensor: str) -> bool:
        return self._zmq.wants_windows(sensor)

    def tick(self) -> None:
        if self._zmq.problem:
            self._zmq.retry()
            self._unchecked = True
            if not self._zmq.problem:
                log.info("publishing on %s", self._zmq.settings.bind)

    def take_subscriptions(self) -> None:
        """Call before the loop sleeps: ZeroMQ signals only edges, and sending may have swallowed one."""
        while self._unchecked:
            self._unchecked = False
            if self._zmq.take_subscriptions():
                self._on_subscribe()

    def _expect_subscriptions(self) -> None:
        self._unchecked = True

    def _reconfigure_zmq(self, plan: Plan) -> None:
        old, settings = self._zmq, plan.settings.zmq
        if settings.bind == old.settings.bind:
            if not old.settings.secret_key_file and not plan.access:
                return
            # Taking a key off the list must also end its holder's connection, which needs a new socket.
            if old.access and plan.access and old.access.widen_to(plan.access):
                return
        same_port = settings.bind.rpartition(":")[2] == old.settings.bind.rpartition(":")[2]
        new = None if same_port else ZmqPublisher(settings, plan.access)
        self._selector.unregister(old)
        old.close()
        try:
            self._use_zmq(new or ZmqPublisher(settings, plan.access))
        except (RadardError, OSError):
            self._use_zmq(ZmqPublisher(old.settings, old.access, keep_trying=True))
            raise

    def _use_zmq(self, publisher: ZmqPublisher) -> None:
        self._zmq = publisher
        self._selector.register(publisher, selectors.EVENT_READ, self._expect_subscriptions)
        self._unchecked = True
        if publisher.problem:
            log.error("%s (trying again every second)", publisher.problem)
        else:
            log.info("publishing on %s", publisher.settings.bind)


def _create(create: Callable[[], Output]) -> Output:
    try:
        return create()
    except RadardError as error:
        raise SettingsError(str(error)) from None
