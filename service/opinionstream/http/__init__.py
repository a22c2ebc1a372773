"""The HTTP side of the service: the API, the Prometheus metrics and the live page."""
