"""The demo: a made-up sample, and a local pipeline to replay it through."""
