"""The event model, version 1. Each event stands alone: it needs no earlier event to be redacted or priced.

Fields typed `Text` or `Json` hold content and get full redaction. Every other string is an identifier or a label,
and is checked by pattern rules alone.
"""

import hashlib
import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from .errors import BadInput
from .usage import Usage

DEFAULT_TENANT = "default"
TENANT_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
CONTENT_ID_PREFIX = "sha256:"
UNPAIRED = "span:"
"""Starts the call id of a tool's span that names no call."""
LOGGED_INPUT, LOGGED_REPLY = 1_000_000, 2_000_000
"""The sequences from which a trace's events count when a log record gave them, as a model's input or as its reply."""
MAX_ID_LENGTH = 512
MAX_DURATION_NS = 366 * 86_400 * 10**9
# The range of ClickHouse's DateTime64(9), less room for retention.
EARLIEST, LATEST = datetime(1971, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)

CONTENT = Meta(extra={"content": True})
Text = Annotated[str, CONTENT]
Json = Annotated[Any, CONTENT]
Attributes = Annotated[dict[str, Any], CONTENT]
Time = Annotated[datetime, Meta(tz=True)]
Natural = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Modality = Literal["text", "audio"]
LanguageFallback = Literal["multilingual", "withheld"]
TraceId = Annotated[str, Meta(pattern="^([0-9a-f]{32})?$")]
SpanId = Annotated[str, Meta(pattern="^([0-9a-f]{16})?$")]

_is_tenant = lru_cache(1024)(re.compile(TENANT_PATTERN).fullmatch)


def check_tenant(tenant: str) -> str:
    if not _is_tenant(tenant):
        raise BadInput("a tenant is 1 to 64 letters, digits, dots, dashes or underscores")
    return tenant


def content_id(*parts: object) -> str:
    """An id for something that has none, from its JSON content.

    A plain hash would let a reader confirm a guess at the content, so the pipeline stores a keyed hash of any
    identifier that starts with this prefix.
    """
    return CONTENT_ID_PREFIX + hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:32]


class Continuation(Struct, kw_only=True, omit_defaults=True):
    """Keys of a conversation: where it stood before a model call, likeliest first, and where after."""

    before: list[str] = []
    after: list[str] = []


class Event(Struct, kw_only=True, omit_defaults=True, tag_field="type"):
    """What every event carries. The same tenant, session and id again is the same event."""

    version: Literal[1] = 1
    id: Annotated[str, Meta(description="Unique within the session, and the same each time the event is sent.")]
    tenant: Annotated[str, Meta(pattern=TENANT_PATTERN)] = DEFAULT_TENANT
    session: Annotated[str, Meta(description="May be empty only with by_trace.")]
    sequence: Annotated[Natural, Meta(description="Orders events that share a time.")]
    time: Time
    timed: Annotated[bool, Meta(description="False where the source had no clock and time is a stand-in.")] = True
    duration_ns: Annotated[int, Meta(ge=0, le=MAX_DURATION_NS)] = 0
    partial: Annotated[bool, Meta(description="Cut short; a whole copy with the same id replaces it.")] = False
    source: str = "native"
    trace_id: TraceId = ""
    span_id: SpanId = ""
    parent_span_id: SpanId = ""
    by_trace: Annotated[bool, Meta(description="Keyed by trace; any of the trace's events may name the session.")] = (
        False
    )
    subject: Annotated[str, Meta(description="The person whose data this is.")] = ""
    region: str = ""
    account: Annotated[str, Meta(description="The provider account that is billed.")] = ""
    project: str = ""
    environment: str = ""
    release: str = ""
    task: str = ""
    tags: dict[str, str] = {}
    hosts: Annotated[
        dict[str, str],
        Meta(description="Set by the pipeline: for each email address's token, a keyed fingerprint of its domain."),
    ] = {}
    parent_hosts: Annotated[
        dict[str, list[str]],
        Meta(description="Set by the pipeline: the same for the domains above it, where it is a subdomain."),
    ] = {}
    language_fallbacks: Annotated[
        dict[str, LanguageFallback],
        Meta(description="Set by the pipeline: what became of the text in each language that is not set up."),
    ] = {}
    continuation: Annotated[
        Continuation | None, Meta(description="Joins traces that name no session. The pipeline does not store it.")
    ] = None

    def __post_init__(self) -> None:
        check_tenant(self.tenant)
        if not (0 < len(self.id) <= MAX_ID_LENGTH and 0 < len(self.stream) <= MAX_ID_LENGTH):
            raise BadInput(f"an event needs an id and a session (or trace) of 1 to {MAX_ID_LENGTH} characters")
        if not EARLIEST <= self.time < LATEST:
            raise BadInput(f"time must lie between {EARLIEST.year} and {LATEST.year}")
        if not (0 <= self.duration_ns <= MAX_DURATION_NS and self.sequence >= 0):
            raise BadInput("a duration is from zero to a year, and a sequence is not negative")

    def __repr__(self) -> str:
        return f"<{self.type} event {self.sequence}>"

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def stream(self) -> str:
        """What the event is keyed and ordered by: its trace for OTLP, otherwise its session."""
        return self.trace_id if self.by_trace else self.session


class Message(Event, tag="message", kw_only=True):
    """One whole turn. With the audio modality it is a transcript; with `final` it is the reply to the user."""

    role: Literal["system", "user", "assistant"]
    text: Text
    modality: Modality = "text"
    final: bool = False
    item_id: str = ""
    response_id: str = ""
    request_id: Annotated[str, Meta(description="The user request that this turn starts or answers.")] = ""


class Document(Event, tag="document", kw_only=True):
    """Retrieved content that was put before the model."""

    content: Json
    uri: Text = ""
    call_id: str = ""


class Metered(Event, kw_only=True):
    """An event that can carry a charge."""

    provider: str = ""
    model: str = ""
    usage: Usage | None = None
    response_id: Annotated[str, Meta(description="The provider's id. One id is charged once for each tenant.")] = ""
    pricing: Annotated[
        dict[str, str],
        Meta(description="Price modifiers in the provider's words, such as service_tier, speed or inference_geo."),
    ] = {}


class ModelCall(Metered, tag="model_call", kw_only=True):
    """One request to a model. Without usage its cost is unknown, unless the provider refused it."""

    operation: str = "chat"
    status: Literal["completed", "incomplete", "cancelled", "failed", "refused", "unknown"] = "completed"
    error: Text = ""


class UsageReport(Metered, tag="usage", kw_only=True):
    """A charge that is no model call of its own, such as a phone leg or a hosted tool's fee."""


class ToolDefinition(Event, tag="tool.defined", kw_only=True):
    """A tool as it was described to the model."""

    tool: str
    tool_version: str = ""
    description: Text = ""
    parameters: Json = None
    annotations: Json = None
    server: str = ""
    signature: str = ""
    pins: Annotated[
        dict[str, bool],
        Meta(description="Set by the pipeline: whether the definition matched each registry pin before redaction."),
    ] = {}


class ToolStage(Event, kw_only=True):
    """One stage of a tool call. `arguments` are the arguments as this stage saw them, if it saw any."""

    call_id: str
    tool: str = ""
    tool_version: str = ""
    arguments: Json = None
    actor: str = ""
    request_id: str = ""


class ToolProposed(ToolStage, tag="tool.proposed", kw_only=True):
    """The model asked for a call."""

    response_id: str = ""
    hosted: Annotated[bool, Meta(description="The provider runs this tool itself.")] = False


class ToolDecision(ToolStage, kw_only=True):
    decision: Literal["allowed", "denied"]
    cause: Annotated[str, Meta(description="A short code, such as unknown_tool or stale_request.")] = ""
    detail: Text = ""


class ToolValidated(ToolDecision, tag="tool.validated", kw_only=True):
    """The host checked the tool's name and arguments."""


class ToolAuthorised(ToolDecision, tag="tool.authorised", kw_only=True):
    """The host checked the actor's permission, budget and quota."""

    scopes: Annotated[list[str] | None, Meta(description="The scopes that the actor holds, if known.")] = None
    resource: str = ""
    resource_tenant: str = ""
    quota_used: Natural | None = None


class ToolConfirmed(ToolDecision, tag="tool.confirmed", kw_only=True):
    """A person approved or declined the call in the host's own interface."""

    confirmation_id: str = ""
    expires_at: Time | None = None


class ToolCancelled(ToolStage, tag="tool.cancelled", kw_only=True):
    """The call was withdrawn and must not run."""

    cause: str = ""


class ToolExecuted(ToolStage, tag="tool.executed", kw_only=True):
    """The handler ran. The outcome is unknown after a timeout or a crash."""

    outcome: Literal["ok", "error", "unknown"] = "ok"
    error_class: str = ""
    idempotency_key: str = ""
    credential: Annotated[str, Meta(description="The name of the credential used, never its value.")] = ""


class ToolResult(ToolStage, tag="tool.result", kw_only=True):
    """What went back to the model."""

    result: Json = None
    is_error: bool = False


class SessionOpen(Event, tag="session.open", kw_only=True):
    provider: str = ""
    model: str = ""
    transport: str = ""
    modality: Modality = "audio"


class SessionResume(Event, tag="session.resume", kw_only=True):
    """A new connection continues the session, with the items that survived and those that did not."""

    confirmed_items: list[str] = []
    discarded_items: list[str] = []


class SessionClose(Metered, tag="session.close", kw_only=True):
    """A connection ended. Its usage, if any, is the connection's time."""

    reason: str = ""


class ModeSwitch(Event, tag="session.mode", kw_only=True):
    modality: Modality


class Speech(Event, kw_only=True):
    observer: Literal["client", "server"]
    item_id: str = ""
    audio_ms: Annotated[Natural | None, Meta(description="The offset into the input audio.")] = None


class SpeechStart(Speech, tag="speech.start", kw_only=True):
    """The user began to speak."""


class SpeechStop(Speech, tag="speech.stop", kw_only=True):
    """The user stopped speaking."""


class Playback(Event, tag="playback", kw_only=True):
    """A reply's first audio was received, began to play, was stopped early, or finished."""

    state: Literal["received", "started", "stopped", "finished"]
    response_id: str = ""
    item_id: str = ""
    played_ms: Natural | None = None


class BargeIn(Event, tag="barge_in", kw_only=True):
    """The user spoke over a reply. `played_ms` is null where nothing says how much was heard."""

    response_id: str = ""
    item_id: str = ""
    played_ms: Natural | None = None


class Notice(Event, tag="notice", kw_only=True):
    """Something about the traffic itself: an unknown message, dropped events, an error, or an id used twice."""

    kind: Literal["unknown", "gap", "error", "conflict"]
    name: str = ""
    count: Natural = 1
    detail: Text = ""


class SpanEvent(Struct, kw_only=True, omit_defaults=True):
    time_ns: Natural = 0
    name: Text = ""
    attributes: Attributes = {}


class SpanLink(Struct, kw_only=True, omit_defaults=True):
    trace_id: TraceId = ""
    span_id: SpanId = ""
    trace_state: Text = ""
    attributes: Attributes = {}


class Span(Event, tag="span", kw_only=True):
    """An OpenTelemetry span, whole. What it says of models and tools is in other events with its `span_id`."""

    name: Text
    start_ns: Annotated[Natural, Meta(description="Nanoseconds since 1970, which `time` is too coarse for.")] = 0
    kind: Literal["Unspecified", "Internal", "Server", "Client", "Producer", "Consumer"] = "Unspecified"
    status: Literal["Unset", "Ok", "Error"] = "Unset"
    status_message: Text = ""
    trace_state: Text = ""
    sampling: Annotated[float, Meta(ge=0, le=1, description="The share of such traces that was kept.")] = 1.0
    attributes: Attributes = {}
    resource: Attributes = {}
    scope: str = ""
    scope_version: str = ""
    events: list[SpanEvent] = []
    links: list[SpanLink] = []


AnyEvent = (
    Message
    | Document
    | ModelCall
    | UsageReport
    | ToolDefinition
    | ToolProposed
    | ToolValidated
    | ToolAuthorised
    | ToolConfirmed
    | ToolCancelled
    | ToolExecuted
    | ToolResult
    | SessionOpen
    | SessionResume
    | SessionClose
    | ModeSwitch
    | SpeechStart
    | SpeechStop
    | Playback
    | BargeIn
    | Notice
    | Span
)
