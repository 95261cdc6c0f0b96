"""The fault run: breaks things under steady load on real Kafka, then audits every record. See `docs/guarantees.md`."""
