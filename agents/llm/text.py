"""Makes any Python string encodable as UTF-8."""


def well_formed(text: str) -> str:
    """Join surrogate pairs, which a stream can split, and replace lone surrogates with U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
