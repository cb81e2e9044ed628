"""What a provider counted for one call, before it is split into meters and priced."""

from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct

from .errors import BadInput

MAX_COUNT = 10**12
MAX_COST = 10**9

Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)]


class Usage(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Counts for one call, never running totals. A total includes its parts.

    `input_tokens` includes cached, cache-written, audio, image and video tokens. Each modality includes its cached
    share. `output_tokens` includes reasoning. Whatever no modality claims is text.
    """

    input_tokens: Count = 0
    input_audio_tokens: Count = 0
    input_image_tokens: Count = 0
    input_video_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_read_audio_tokens: Count = 0
    cache_read_image_tokens: Count = 0
    cache_read_video_tokens: Count = 0
    cache_write_tokens: Count = 0
    cache_write_1h_tokens: Count = 0
    output_tokens: Count = 0
    output_audio_tokens: Count = 0
    output_image_tokens: Count = 0
    reasoning_tokens: Count = 0
    input_audio_seconds: Decimal | None = None
    output_audio_seconds: Decimal | None = None
    connection_seconds: Decimal | None = None
    billed_seconds: Annotated[Decimal | None, Meta(description="Time that the provider says it bills.")] = None
    characters: Count = 0
    text_messages: Count = 0
    hosted_tools: Annotated[dict[str, Count], Meta(description="Billed calls by tool, such as web_search.")] = {}
    unread: Annotated[
        list[str], Meta(description="Usage fields that were not understood, by name. They put the cost in doubt.")
    ] = []
    stated_cost_usd: Annotated[Decimal | None, Meta(description="What someone else says that the call cost.")] = None
    stated_by: Annotated[
        str, Meta(description="Who says so, such as openrouter or litellm. The cost is used if that is the provider.")
    ] = ""

    def __post_init__(self) -> None:
        for meter, count in self.token_meters().items():
            if count and not 0 < count <= MAX_COUNT:
                raise BadInput(f"impossible token counts: {meter} would be {count}")
        for seconds in (
            self.input_audio_seconds,
            self.output_audio_seconds,
            self.connection_seconds,
            self.billed_seconds,
        ):
            if seconds is not None and not (seconds.is_finite() and 0 <= seconds <= MAX_COUNT):
                raise BadInput(f"seconds must be between 0 and {MAX_COUNT}")
        if (cost := self.stated_cost_usd) is not None and not (cost.is_finite() and 0 <= cost <= MAX_COST):
            raise BadInput(f"a stated cost must be between 0 and {MAX_COST} dollars")

    def token_meters(self) -> dict[str, int]:
        """Disjoint token counts by meter. They add up to `input_tokens + output_tokens`."""
        audio, image, video = self.cache_read_audio_tokens, self.cache_read_image_tokens, self.cache_read_video_tokens
        cached_text = self.cache_read_tokens - audio - image - video
        input_media = self.input_audio_tokens + self.input_image_tokens + self.input_video_tokens
        output_media = self.output_audio_tokens + self.output_image_tokens
        return {
            "input_text": self.input_tokens - input_media - cached_text - self.cache_write_tokens,
            "input_audio": self.input_audio_tokens - audio,
            "input_image": self.input_image_tokens - image,
            "input_video": self.input_video_tokens - video,
            "cached_text": cached_text,
            "cached_audio": audio,
            "cached_image": image,
            "cached_video": video,
            "cache_write": self.cache_write_tokens - self.cache_write_1h_tokens,
            "cache_write_1h": self.cache_write_1h_tokens,
            "output_text": self.output_tokens - output_media - self.reasoning_tokens,
            "output_reasoning": self.reasoning_tokens,
            "output_audio": self.output_audio_tokens,
            "output_image": self.output_image_tokens,
        }
