"""The job on Kafka: Faust agents, the lanes that feed them and commit for them, and the processes around them."""
