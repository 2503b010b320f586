import pytest

from folkmoot.models import Endpoint
from folkmoot.wire.errors import Code, FolkmootError


@pytest.mark.parametrize(
    ("url", "base_url"),
    [
        ("http://host:8000", "http://host:8000/v1"),
        ("http://host:8000/", "http://host:8000/v1"),
        ("https://host/v1/", "https://host/v1"),
        ("https://host/v1beta/openai", "https://host/v1beta/openai"),
        ("http://ada:pw@[::1]:8000?key=k", "http://[::1]:8000/v1"),
    ],
)
def test_only_a_bare_host_gets_v1(url, base_url):
    assert Endpoint(url).base_url == base_url


def test_a_placeholder_key_does_not_garble_an_error():
    assert Endpoint("http://host", api_key="x").redact("max context: x") == "max context: ***"


def test_repr_shows_no_credentials():
    endpoint = Endpoint("https://ada:secret@host/v1?key=secret", "m", "secret")
    assert repr(endpoint) == "Endpoint(url='https://host/v1', name='m')"


@pytest.mark.parametrize(
    ("url", "api_key"),
    [
        ("", ""),
        ("host:8000", ""),
        ("ftp://ada:secret@host", ""),
        ("http://ada:secret/x@host", ""),
        ("http://host", "secret\n"),
    ],
)
def test_a_malformed_setting_is_refused_without_being_quoted(url, api_key):
    with pytest.raises(FolkmootError) as caught:
        Endpoint(url, api_key=api_key)
    assert caught.value.code == Code.BAD_CONFIG
    assert "secret" not in str(caught.value)
