"""The classifiers. They know tokens and class indices, and nothing of records, files or Kafka."""
