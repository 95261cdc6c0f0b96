"""Text -> sentences -> aspects with their sentiment. English only. Nothing here knows of Kafka or the terminal."""
