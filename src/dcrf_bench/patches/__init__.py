"""All that touches a library's private parts stands here."""
