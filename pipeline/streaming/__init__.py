"""The job on Kafka: the Faust agents, the commit loop that feeds them, and the worker processes."""
