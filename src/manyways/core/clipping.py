"""Long text, cut to a size that a prompt or a page can hold."""


def clip(text: str, most: int) -> str:
    """Cut a text to `most` characters, from its middle: an answer or a question comes last."""
    if len(text) <= most:
        return text
    kept = most // 2
    return f"{text[:kept]}\n[… {len(text) - 2 * kept:,} characters left out …]\n{text[-kept:]}"
