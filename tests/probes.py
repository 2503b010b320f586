"""Reading a process's probes and metrics, as a kubelet and Prometheus would."""

import contextlib
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest


def get(url):
    parts = urlsplit(url)
    with contextlib.closing(HTTPConnection(parts.netloc, timeout=60)) as connection:
        connection.request("GET", parts.path)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()


def samples(text):
    """By name and labels' values, as Prometheus's own parser reads them."""
    parser = pytest.importorskip("prometheus_client.parser")
    families = parser.text_string_to_metric_families(text)
    return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
