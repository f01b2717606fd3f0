"""Times of day."""

from datetime import datetime

from passerby.errors import InputError


def parse_start(text: str) -> datetime:
    """Reads an ISO 8601 date and time. Without an offset it is this computer's local time."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(
            f"Cannot read '{text}' as a date and time. Write it as 2026-03-14T09:30:00."
        ) from None
    return moment if moment.tzinfo else moment.astimezone()
