"""Signs requests to Bedrock with the AWS credential chain, which the `aws` extra brings."""

from collections.abc import Mapping
from typing import Any

from wirecode.llm.clouds import aws_file
from wirecode.llm.errors import ProviderError
from wirecode.llm.model import Model

_ADVICE = "set AWS_BEARER_TOKEN_BEDROCK to a Bedrock API key"


class AwsSigner:
    """Holds the chain's credentials, which renew themselves. Every method may block."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.secrets: set[str] = set()  # AWS quotes the session token when it refuses a signature
        try:
            self._credentials = _from_chain(env)
        except ImportError:
            extra = "or add the `aws` extra (./install.sh --with botocore) to use your AWS sign-in"
            raise ProviderError("auth", f"Bedrock has no key: {_ADVICE}, {extra}") from None
        except Exception as error:  # each source in the chain fails in its own way
            raise _failure(error) from None
        if self._credentials is None:
            how = f"sign in with the AWS CLI and set AWS_PROFILE, or {_ADVICE}"
            raise ProviderError("auth", f"No AWS credentials were found: {how}")

    def headers(self, model: Model, url: str, body: bytes) -> dict[str, str]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        try:
            current = self._credentials.get_frozen_credentials()
        except Exception as error:
            raise _failure(error) from None
        self.secrets |= {current.secret_key, current.token or ""}
        request = AWSRequest(method="POST", url=url, data=body)
        SigV4Auth(current, model.options["aws_service"], model.options["region"]).add_auth(request)
        return {name.lower(): value for name, value in request.headers.items()}


def _from_chain(env: Mapping[str, str]) -> Any:
    """botocore reads the process's variables, which under `serve` are not the client's."""
    from botocore.credentials import EnvProvider
    from botocore.session import Session

    session = Session()
    session.set_config_variable("config_file", aws_file(env, "AWS_CONFIG_FILE", "config"))
    keys = aws_file(env, "AWS_SHARED_CREDENTIALS_FILE", "credentials")
    session.set_config_variable("credentials_file", keys)
    if given := EnvProvider(environ=env).load():
        return given
    if profile := env.get("AWS_PROFILE"):
        session.set_config_variable("profile", profile)
    session.get_component("credential_provider").remove("env")
    return session.get_credentials()


def _failure(error: Exception) -> ProviderError:
    from botocore import exceptions

    if isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError):
        return ProviderError("transient", f"Cannot reach AWS to sign in: {error}")
    return ProviderError("auth", f"Cannot sign in to AWS: {error}")
