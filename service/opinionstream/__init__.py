"""Sentiment of a live stream of posts.

The public surface is the command line, the HTTP routes, the Kafka messages and the metrics.
The modules of this package are internal.
"""
