apiVersion: v2
name: moodvane
description: Real-time, exactly-once sentiment for comment streams on Apache Kafka
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
