"""The tokens that a service can sign and check."""

from cardhall_runtime.auth.service_keys import service_keys
from cardhall_runtime.auth.tokens import Tokens
from cardhall_runtime.settings import Settings


def tokens_of(service, root, **settings):
    return Tokens.of(Settings(service_keys=service_keys(root, service), **settings))
