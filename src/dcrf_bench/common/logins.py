"""Hiding the login or token of an address, in whatever is shown or stored."""

import re

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*:/+)?(.*)", re.IGNORECASE | re.DOTALL)
# An address that was taken for a path has lost a slash, and some are typed with no scheme.
ADDRESS = re.compile(
    r"""(?:\b[a-z]{2,}:/+(?:[^\n]*@)?|(?<![\w.%+-])[\w.%+-]+:(?![\w.-]+:/)[^\s@]+@)"""
    r"""\S*?(?=['":,)\]}]*(?:\s|$))""",
    re.IGNORECASE,
)


def hidden(url: str) -> str:
    """Put `***` for the login and the query. A password may hold any character, unescaped."""
    _, scheme, rest, *_ = _SCHEME.split(url, maxsplit=1)
    login, at, rest = rest.rpartition("@")
    if re.search("[?#]", login):  # an @ in the query, or a ? in the password: no telling which
        return f"{scheme or ''}***"
    place, *query = re.split("[?#]", rest, maxsplit=1)
    return f"{scheme or ''}{'***@' if at else ''}{place}{'?***' if query else ''}"


def hide_in_text(text: str) -> str:
    """Hide the login and the query of each address in a text."""
    return ADDRESS.sub(lambda address: hidden(address[0]), text)
