"""The job on Kafka: Faust agents, the loop that feeds them and commits for them, and the processes around them."""
