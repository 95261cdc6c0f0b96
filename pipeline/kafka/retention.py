"""`--retention-days`: the configs that limit how long each topic keeps personal data."""

from pipeline.settings import Settings

DAY_MS = 86_400_000
_EXPIRING = ("comments", "sentiment", "alerts", "aspects", "dead-letters")


def retention_configs(settings: Settings, name: str) -> dict[str, str]:
    """For the topic with this short name. Kafka deletes only whole segments, so each spans a day at most."""
    if settings.retention_days is None or name == "checkpoints":
        return {}
    retention = round(settings.retention_days * DAY_MS)
    segment = str(min(DAY_MS, retention))
    if name == "contexts-changelog":
        return {"max.compaction.lag.ms": segment}
    return {"segment.ms": segment} | ({"retention.ms": str(retention)} if name in _EXPIRING else {})
