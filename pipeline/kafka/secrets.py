"""Passwords and tokens: from a file, a variable, an OAuth server or AWS. No message repeats one."""

import hashlib
import os
import time
from pathlib import Path

from pipeline.errors import AccessDenied, SettingsError
from pipeline.kafka.oauth import fetch_token
from pipeline.settings import Settings

_REWRITE_SECONDS = 4  # how long to wait for an empty file, which may be in the middle of a rotation
_last_read: dict[str, str] = {}  # by file


def secret(settings: Settings, name: str, required: bool = True) -> str:
    """Read a secret from its file, else from its variable. A file that has become empty or missing gives its last value.

    Raises AccessDenied or SettingsError. Neither names the file, in case the secret itself was given by mistake.
    """
    flag, variable = f"--{name.replace('_', '-')}-file", f"MOODVANE_{name.upper()}"
    if not (file := getattr(settings, f"{name}_file")):
        if required and not os.environ.get(variable):
            raise SettingsError(f"{settings.sasl_mechanism} needs the variable {variable}, or {flag}")
        return os.environ.get(variable, "")
    deadline = time.monotonic() + _REWRITE_SECONDS
    while True:
        try:
            text, problem = Path(file).read_text("utf-8-sig").rstrip("\r\n"), None
        except (OSError, UnicodeError) as error:
            text, problem = "", getattr(error, "strerror", "it is not UTF-8")
        if text := text or _last_read.get(file, ""):
            _last_read[file] = text
            return text
        if not (problem or required):
            return ""
        if problem or time.monotonic() > deadline:
            raise AccessDenied(f"cannot read {flag}: {problem or 'it is empty'}")
        time.sleep(0.2)


def login(settings: Settings) -> tuple[str, str]:
    if not settings.sasl_username:
        raise SettingsError(f"{settings.sasl_mechanism} needs --sasl-username")
    return settings.sasl_username, secret(settings, "sasl_password")


def token(settings: Settings) -> str:
    """For OAUTHBEARER and AWS_MSK_IAM. Raises TryAgain or SettingsError."""
    if settings.sasl_mechanism == "AWS_MSK_IAM":
        return _aws_token(settings)
    if settings.oauth_url:
        return fetch_token(settings.oauth_url, *login(settings), settings.oauth_scope)
    return secret(settings, "sasl_token")


def _aws_token(settings: Settings) -> str:
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
    except ImportError:
        raise SettingsError("AWS_MSK_IAM needs AWS's signer: install the extra moodvane[msk]") from None
    if not (region := settings.aws_region or os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")):
        raise SettingsError("AWS_MSK_IAM needs --aws-region, or the variable AWS_REGION")
    try:
        return str(MSKAuthTokenProvider.generate_auth_token(region)[0])
    except Exception as error:  # the signer passes on whatever botocore raises, or fails on its None
        raise AccessDenied(f"cannot sign in to MSK: found no usable AWS credentials ({type(error).__name__})") from None


def fingerprint(settings: Settings) -> bytes:
    """Changes when a password or a certificate is renewed. librdkafka reads those only as a client is made."""
    parts = (
        [secret(settings, "sasl_password").encode()] if settings.sasl_password_file and not settings.oauth_url else []
    )
    parts += [Path(name).read_bytes() for name in (settings.tls_ca, settings.tls_cert, settings.tls_key) if name]
    return hashlib.sha256(b"\0".join(parts)).digest()
