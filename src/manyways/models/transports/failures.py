"""The ways in which one attempt can fail, and how to tell them from a provider's error."""

import email.utils
import enum
import json
import math
import re
import time
from collections.abc import Mapping

from manyways.core.chat import ChatRequest


class FailureKind(enum.Enum):
    """Each value is how a message goes on after the model's name."""

    UNREACHABLE = "cannot be reached"
    LOST = "gave no reply"  # a time-out or a dropped connection, for which the provider may still charge
    BROKEN = "is failing"
    THROTTLED = "is limiting the rate of calls"
    OVERLOADED = "is overloaded"
    REJECTED = "rejected the request"
    TOO_LONG = "has too short a context for the request"
    FILTERED = "blocked the request's content"
    EMPTY = "sent an empty reply"
    CUT_OFF = "used up its max_tokens before it answered"
    DENIED = "refused authentication"
    UNPAID = "refused for billing or quota reasons"
    MISSING = "was not found"
    UNUSABLE = "cannot be used"

    @property
    def is_pressure(self) -> bool:
        """Whether fewer calls at once, and longer waits, may help."""
        return self in (FailureKind.THROTTLED, FailureKind.OVERLOADED)

    @property
    def is_transient(self) -> bool:
        """Whether trying again may help."""
        return self.is_pressure or self in (FailureKind.UNREACHABLE, FailureKind.LOST, FailureKind.BROKEN)

    @property
    def advice(self) -> str:
        return _ADVICE.get(self, "Check the provider's status and the model's settings.")


_ADVICE = {
    FailureKind.UNREACHABLE: "Check that the server is running, and its api_base.",
    FailureKind.LOST: "If replies are merely slow, raise the model's timeout.",
    FailureKind.THROTTLED: "Wait, or set the model's rpm and tpm, or lower the concurrency.",
    FailureKind.OVERLOADED: "Wait, or give the model a fallback.",
    FailureKind.REJECTED: "Check the model's litellm_params.",
    FailureKind.TOO_LONG: "Shorten the question, or lower the model's max_tokens.",
    FailureKind.FILTERED: "Reword the question, or give the model a fallback.",
    FailureKind.CUT_OFF: "Raise the model's max_tokens, or lower its reasoning_effort.",
    FailureKind.DENIED: "Check the API key.",
    FailureKind.UNPAID: "Check the account's balance and its spend limit.",
    FailureKind.MISSING: "Check the model's name and its api_base, which usually ends in /v1.",
}

_UNPAID = re.compile(
    r"insufficient[_ ](quota|balance|credit|fund)|credit[_ ]balance|billing[_ ]hard|credits are depleted"
    r"|spend(ing)?[_ ](limit|cap)|api usage limit|usage_limit_exceeded|budget has been exceeded"
    r"|budget_exceeded|key limit exceeded"
)
_OUT_OF_QUOTA = re.compile(r"exceeded your current quota")
_OVERLOADED = re.compile(r"overloaded_error|model is overloaded|high demand")
_BAD_KEY = re.compile(r"api[_ ]key (is )?(not valid|invalid|expired)|(invalid|incorrect)[_ ](x-)?api[_ -]key")
_TOO_LONG = re.compile(
    r"context[_ ]?(length|window|size|limit)|(prompt|input) is too long|too many (input )?tokens"
    r"|maximum (model|prompt) length|max_model_len|input token count|reduce the length"
)
_FILTERED = re.compile(r"content[_ ]?(filter|policy|management)|usage policy|invalid_prompt|moderation")
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown) model|model .{0,80}(not exist|not found)|not a valid model"
)
_RETRY_IN_BODY = re.compile(
    r"""retrydelay\\?["']: ?\\?["'](\d{1,9}(?:\.\d+)?)s|retry in (\d{1,9}(?:\.\d+)?)s"""
)
_WEB_PAGE = re.compile(r"\s*<(?:!doctype html|html)\b", re.IGNORECASE)
_MARKUP = re.compile(r"<(style|script)\b.*?(?:</\1|$)|<[^<>]*>", re.IGNORECASE | re.DOTALL)
_DOWN = re.compile(
    r"\b(?:(?:error|http|code|status)\W+5\d\d|unavailable|bad gateway|server error|time[d -]{0,2}out)\b"
    r"|\b(?:for|under|scheduled) maintenance",
    re.IGNORECASE,
)


class AttemptFailed(Exception):
    """One attempt got no reply. `detail` is the server's own text, which may echo a secret."""

    def __init__(
        self,
        kind: FailureKind,
        detail: str,
        *,
        retry_after: float | None = None,
        tokens: tuple[int, int] = (0, 0),
        sent: bool = True,
    ) -> None:
        super().__init__(kind.value)
        self.kind = kind
        self.detail = detail
        self.retry_after = retry_after
        self.tokens = tokens
        """The prompt and completion tokens that were charged all the same."""
        self.sent = sent and kind is not FailureKind.UNREACHABLE


def from_status(status: int, text: str, headers: Mapping[str, str]) -> AttemptFailed:
    """Read an HTTP error. Providers differ in the status that they give a cause, so its words count too."""
    wait = _retry_after({name.lower(): value for name, value in headers.items()})
    if wait is None and (asked := _RETRY_IN_BODY.search(text.lower())):
        wait = float(asked[1] or asked[2])
    kind = _kind(status, text.lower(), wait)
    return AttemptFailed(kind, f"HTTP {status}: {_message(text)}", retry_after=wait)


def causes_of(error: BaseException) -> list[BaseException]:
    """Return an error and those behind it, since each SDK wraps the errors of the one below."""
    causes: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in causes:
        causes.append(cause)
        cause = cause.__cause__ or cause.__context__
    return causes


def kind_by_cause(error: BaseException) -> FailureKind | None:
    """Recognise a failed connection or an unreadable body by the chain of causes."""
    causes = causes_of(error)
    names = " ".join(type(each).__name__ for each in causes)
    if re.search("ConnectionRefused|gaierror|ClientConnector|Connect(ion)?Timeout|SSLCert", names):
        return FailureKind.UNREACHABLE
    dropped = any(isinstance(each, ConnectionError) for each in causes)
    if dropped or re.search("Timeout|Disconnected|ConnectError|ReadError|RemoteProtocol", names):
        return FailureKind.LOST
    return FailureKind.BROKEN if "RecursionError" in names else None


def is_error_page(text: str, request: ChatRequest) -> bool:
    """Tell whether a reply is a web page that nothing asked for, as a gateway passes on in an outage."""
    return bool(_WEB_PAGE.match(text)) and not any("html" in m.content.lower() for m in request.messages)


def reports_outage(text: str, request: ChatRequest) -> bool:
    """Tell whether a reply is such a page, and says in its first words that a server is down."""
    opening = is_error_page(text, request) and " ".join(_MARKUP.sub(" ", text).split()[:30])
    return bool(opening and _DOWN.search(opening))


def _kind(status: int, text: str, wait: float | None) -> FailureKind:
    # Google words a limit per minute as OpenAI words an empty account, but it says when to retry.
    out_of_quota = _OUT_OF_QUOTA.search(text) and wait is None and "retry" not in text
    if status == 402 or (status < 500 and (_UNPAID.search(text) or out_of_quota)):
        return FailureKind.UNPAID
    if status == 429:
        return FailureKind.TOO_LONG if "request too large" in text else FailureKind.THROTTLED
    if status == 529 or (status >= 500 and _OVERLOADED.search(text)):
        return FailureKind.OVERLOADED
    if status == 500 and "context size has been exceeded" in text:
        return FailureKind.THROTTLED  # llama.cpp's slots share one context, so fewer calls at once will fit
    if status == 413 or _TOO_LONG.search(text):
        return FailureKind.TOO_LONG
    if status >= 500 or status in (408, 409, 425):
        return FailureKind.BROKEN
    if _FILTERED.search(text):
        return FailureKind.FILTERED
    if status in (401, 407) or _BAD_KEY.search(text) or (status == 403 and "logprobs" not in text):
        return FailureKind.DENIED
    if status < 400 or status in (404, 405, 410) or _NO_MODEL.search(text):
        return FailureKind.MISSING
    return FailureKind.REJECTED


def _message(text: str) -> str:
    """Return the message of an error in OpenAI's form, with the parameter that it blames."""
    try:
        error = json.loads(text)["error"]
        return f"{error['message']} ({error['param']})" if error.get("param") else str(error["message"])
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return text


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif ":" in headers["retry-after"]:
            seconds = email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
        else:
            seconds = float(headers["retry-after"])
    except (KeyError, ValueError):
        return None
    return max(0.0, seconds) if math.isfinite(seconds) else None
