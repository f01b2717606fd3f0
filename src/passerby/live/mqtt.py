"""A connection to an MQTT broker that keeps it up to date, whichever side restarts."""

import logging
import ssl
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from passerby.errors import OutputError, require_extra
from passerby.live.site import MqttTable

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessage
    from paho.mqtt.reasoncodes import ReasonCode

log = logging.getLogger(__name__)

ONLINE, OFFLINE = "online", "offline"
# The broker announces the last will after one and a half of these have passed in silence.
KEEPALIVE_SECONDS = 20
MAX_RETRY_SECONDS = 10
ANSWER_SECONDS = 5.0


class Publisher:
    """Publishes retained values and passing events. Any thread may call it, and only `close` waits for it.

    A broker that is away, now or later, is tried for ever. One that refuses the password at the start, or
    whose certificate is not trusted, raises `OutputError`.

    Attributes:
        status_topic: Reads "online" while connected; "offline" after `close` or, by last will, a crash.
    """

    def __init__(self, settings: MqttTable) -> None:
        require_extra("mqtt", "paho")
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        self.settings, self.status_topic = settings, f"{settings.topic}/status"
        self._name = f"MQTT broker {settings.host}:{settings.port}"
        # Where "online" asks for all values again. Home Assistant sets this apart from its discovery prefix.
        self._birth_topics = {"homeassistant/status", f"{settings.discovery_prefix}/status"}
        self._values: dict[str, str] = {}
        self._lock = threading.RLock()
        self._started = self._closed = False
        self._answered = threading.Event()
        self._problem: str | None = None
        self._refusal: str | None = None

        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.on_pre_connect = self._on_pre_connect
        self._client.on_connect = self._on_connect
        self._client.on_disconnect = self._on_disconnect
        self._client.on_message = self._on_message
        self._client.username_pw_set(settings.username, settings.password)
        self._client.will_set(self.status_topic, OFFLINE, qos=1, retain=True)
        self._client.reconnect_delay_set(1, MAX_RETRY_SECONDS)
        if settings.tls:
            try:
                self._client.tls_set_context(ssl.create_default_context(cafile=settings.ca_file))
            except OSError as error:
                raise OutputError(f"Cannot read {settings.ca_file}: {error.strerror}.") from None
        self._connect(settings.host, settings.port)
        self._started = True

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    def retain(self, topic: str, value: str) -> None:
        """Sets a topic's value, which is sent if it has changed, and again on every reconnect."""
        with self._lock:
            if self._values.get(topic) != value:
                self._values[topic] = value
                self._send(topic, value)

    def announce(self, topic: str, event: str) -> None:
        """Sends an event, unless the broker is away: it would set off automations long after the fact."""
        if self.connected:
            self._client.publish(topic, event, qos=1)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            farewell = self._client.publish(self.status_topic, OFFLINE, qos=1, retain=True)
        # Hanging up on unread acknowledgements resets the connection, and the broker drops the last totals.
        with suppress(RuntimeError, ValueError):  # it is away
            farewell.wait_for_publish(ANSWER_SECONDS)
        self._client.disconnect()
        self._client.loop_stop()

    def _connect(self, host: str, port: int) -> None:
        try:
            self._client.connect(host, port, KEEPALIVE_SECONDS)
        except ssl.SSLCertVerificationError as error:
            raise OutputError(
                f"The certificate of {self._name} is not trusted: {error.verify_message}. "
                "Check the host's name, or give its authority's certificate as ca_file."
            ) from None
        except ValueError:
            raise OutputError(f"{self._name} has no valid host name.") from None
        except OSError as error:
            self._complain(f"cannot be reached ({error.strerror or error})")
            self._client.connect_async(host, port, KEEPALIVE_SECONDS)
            self._answered.set()  # there is no answer to wait for
        self._client.loop_start()
        if not self._answered.wait(ANSWER_SECONDS):
            self._complain("does not answer")
        elif self._refusal:
            self.close()
            raise OutputError(f"{self._name} {self._refusal}. Check username and password.")

    def _send(self, topic: str, value: str) -> None:
        # At QoS 1 paho would repeat unacknowledged old values after a reconnect's fresh ones.
        self._client.publish(topic, value, qos=0, retain=True)

    def _send_all(self) -> None:
        with self._lock:
            if not self._closed:
                for topic, value in [*self._values.items(), (self.status_topic, ONLINE)]:
                    self._send(topic, value)

    def _complain(self, problem: str) -> None:
        if problem != self._problem and not self._closed:
            log.warning("%s %s; trying again", self._name, problem)
        self._problem = problem

    def _on_pre_connect(self, client: "Client", _data: Any) -> None:
        client.drop_out_messages()  # else paho resends the events of a silent outage, however long after

    def _on_connect(self, client: "Client", _data: Any, _flags: Any, reason: "ReasonCode", _: Any) -> None:
        self._refusal = f"refuses the connection ({reason})" if reason.is_failure else None
        if self._refusal is None:
            if self._problem:
                log.info("%s is connected", self._name)
            self._problem = None
            self._send_all()
            client.subscribe([(topic, 0) for topic in (*self._birth_topics, self.status_topic)])
        self._answered.set()

    def _on_disconnect(self, *_: Any) -> None:
        if self._started:  # Until then, a refusal is an error and needs no warning besides.
            self._complain(self._refusal or "closed the connection")

    def _on_message(self, _client: "Client", _data: Any, message: "MQTTMessage") -> None:
        # The will of a connection that broke can be announced after its successor has said "online".
        cue = ONLINE if message.topic in self._birth_topics else OFFLINE
        if message.payload == cue.encode():
            self._send_all()
