"""Fails unless /healthz answers 200. The image has no curl."""

import os
import sys
from http.client import HTTPConnection

connection = HTTPConnection("127.0.0.1", int(os.environ.get("OPINIONSTREAM_PORT", "8000")), 4)
connection.request("GET", "/healthz")
sys.exit(connection.getresponse().status != 200)
