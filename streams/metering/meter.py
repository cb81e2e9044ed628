"""Turns each event that can carry a charge into one row of priced lines."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import cast

import msgspec

from ...analysis.model_names import identify, is_seller
from ...schemas.events import Event, Metered, ModelCall, SessionClose
from ...schemas.meters import Line
from ...schemas.rate_card import RateCard
from ...schemas.rows import Redacted, row_version
from ...schemas.usage import Usage
from ...sinks.clickhouse.charges import Charge
from ...sources.common.sellers import seller_of
from .charge_ids import charge_id
from .contract import contract_rates
from .lines import UNKNOWN_COST, Priced, price_usage
from .list_prices import endpoint_pricing
from .modifiers import modifiers
from .rates import Rate

PERIOD_SECONDS = 1800
"""Prices change at midnight or, for off-peak rates, on the half hour."""

_encode = msgspec.json.Encoder().encode
_is_for_speech = re.compile(r"realtime|audio|transcri|\blive\b|sonic").search


class Meter:
    def __init__(self, card: RateCard | None = None) -> None:
        self._card = card or RateCard()
        self._rates = lru_cache(4096)(self._resolve)
        self._in_card = {identify(term.provider, "")[0] for term in (*self._card.rates, *self._card.discounts)}
        self._endpoint_pricing = lru_cache(4096)(endpoint_pricing)
        self.seller = lru_cache(4096)(self._seller)

    def price(self, events: Sequence[Redacted], now: datetime) -> list[Charge]:
        """Never blocks or raises: what cannot be priced is flagged."""
        return [
            self._charge(event, now)
            for event in cast("Sequence[Event]", events)
            if isinstance(event, Metered) and not (isinstance(event, SessionClose) and event.usage is None)
        ]

    def lines(self, of: Metered | Charge, usage: Usage, operation: str) -> list[Line]:
        return self.priced(of, usage, operation).lines

    def priced(self, of: Metered | Charge, usage: Usage, operation: str) -> Priced:
        period = int(of.time.timestamp()) // PERIOD_SECONDS
        rates = self._rates(of.provider, of.model, of.account, period, tuple(self._pricing(of).items()))
        if "input_audio" in rates and _may_hide_audio(of, usage, operation):
            usage = msgspec.structs.replace(usage, unread=[*usage.unread, "audio tokens (not sent)"])
        return price_usage(usage, rates, operation, self.seller(of.provider, of.model), of.type == "usage")

    def _pricing(self, of: Metered | Charge) -> dict[str, str]:
        implied = self._endpoint_pricing(of.provider, of.model, of.time.date())
        return implied | of.pricing if implied else of.pricing

    def _seller(self, provider: str, model: str) -> str:
        """Who bills the call. A gateway that the rate card prices is taken to bill for itself."""
        named = identify(provider, "")[0]
        return named if named in self._in_card and not is_seller(named) else identify(provider, model)[0]

    def _charge(self, event: Metered, now: datetime) -> Charge:
        if event.source == "otlp" and (seller := seller_of(event.provider, event.response_id, ())) != event.provider:
            event = msgspec.structs.replace(event, provider=seller)
        operation = (event.operation or "chat") if isinstance(event, ModelCall) else ""
        if event.usage is not None:
            priced, reported = self.priced(event, event.usage, operation), _encode(event.usage).decode()
        else:
            refused = isinstance(event, ModelCall) and event.status == "refused"
            priced, reported = Priced([] if refused else [UNKNOWN_COST]), ""
        return Charge(
            tenant=event.tenant,
            charge_id=charge_id(event),
            version=row_version(now, _completeness(event, reported)),
            stream=event.stream,
            event_id=event.id,
            time=event.time,
            type=event.type,
            operation=operation,
            source=event.source,
            provider=self.seller(event.provider, event.model),
            model=event.model,
            response_id=event.response_id,
            subject=event.subject,
            region=event.region,
            account=event.account,
            project=event.project,
            environment=event.environment,
            release=event.release,
            task=event.task,
            tags=event.tags,
            pricing=self._pricing(event),
            reported=reported,
            lines=priced.lines,
            unaccounted=priced.unaccounted,
            computed_cost_usd=priced.computed_cost_usd,
        )

    def _resolve(
        self, provider: str, model: str, account: str, period: int, pricing: tuple[tuple[str, str], ...]
    ) -> dict[str, Rate]:
        time = datetime.fromtimestamp(period * PERIOD_SECONDS, UTC)
        return contract_rates(self._card, provider, model, account, time, dict(pricing))


def _may_hide_audio(of: Metered | Charge, usage: Usage, operation: str) -> bool:
    """A span often gives only a speech model's totals, which would pass for text at a fraction of the price."""
    if not usage.input_tokens or usage.input_audio_tokens or usage.output_audio_tokens:
        return False
    return operation.startswith("transcri") or (of.source == "otlp" and bool(_is_for_speech(of.model)))


def _completeness(event: Metered, reported: str) -> int:
    """Usage beats none, a whole report a partial one, more facts fewer, and the wire a span."""
    if not reported:
        return not event.partial
    counts = min(reported.count(":") + bool(event.pricing and modifiers(event.pricing)), 14)
    return 2 + 30 * (not event.partial) + 2 * counts + (not event.by_trace)
