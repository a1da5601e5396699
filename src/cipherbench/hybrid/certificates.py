"""X.509 certificates (RFC 5280), by which a sender knows that an RSA public key is really the receiver's.

1. The receiver makes a key with `new_private_key`, and asks for a certificate with `signing_request`.
2. A certificate authority, which the sender trusts, signs the certificate in `Authority.issue`.
3. The sender checks the certificate with `certified_key`, which returns the public key in it.

A sender who signs is certified in the same way, for the purpose of signing, and the receiver does the check.

Private keys live only in memory: nothing here writes or prints one.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import TypeVar

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509 import verification
from cryptography.x509.oid import NameOID

Extension = TypeVar("Extension", bound=x509.ExtensionType)

LEAST_BITS = 2048
_CLOCK_SKEW = timedelta(minutes=5)
"""A certificate is valid from so long before it is issued, in case the sender's clock is behind."""
_KEY_USAGES = (
    "digital_signature",
    "content_commitment",
    "key_encipherment",
    "data_encipherment",
    "key_agreement",
    "key_cert_sign",
    "crl_sign",
    "encipher_only",
    "decipher_only",
)


class Purpose(StrEnum):
    """What a certificate allows its key to do. Each value is the name of a key usage in RFC 5280."""

    WRAPPING = "key_encipherment"
    SIGNING = "digital_signature"


_PURPOSES_IN_WORDS = {Purpose.WRAPPING: "wrap other keys", Purpose.SIGNING: "sign"}


class CertificateError(ValueError):
    """The certificate or request was refused. The subclasses name the usual causes."""


class UntrustedCertificate(CertificateError):
    """The trusted authority did not sign the certificate."""


class ExpiredCertificate(CertificateError):
    """The certificate, or that of its authority, has expired or is not yet valid."""


class WrongName(CertificateError):
    """The certificate belongs to somebody other than the intended receiver, or the expected sender."""


def new_private_key(bits: int = LEAST_BITS) -> rsa.RSAPrivateKey:
    """A new RSA key of so many bits."""
    if bits < LEAST_BITS:
        raise ValueError(f"An RSA key must have {LEAST_BITS} bits or more; got {bits}.")
    return rsa.generate_private_key(public_exponent=65537, key_size=bits)


def signing_request(key: rsa.RSAPrivateKey, name: str) -> x509.CertificateSigningRequest:
    """A request for a certificate for the DNS name `name`. It is signed, to show that we hold the key."""
    request = x509.CertificateSigningRequestBuilder().subject_name(_named(name))
    request = request.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
    return request.sign(key, hashes.SHA256())


@dataclass(frozen=True, repr=False)
class Authority:
    """A certificate authority for experiments.

    It signs any well-formed request, whereas a real authority would first establish who is asking.
    """

    certificate: x509.Certificate
    _key: rsa.RSAPrivateKey

    @classmethod
    def new(cls, name: str = "Throwaway authority", lifetime: timedelta = timedelta(days=365)) -> "Authority":
        """An authority with a new key, and a certificate that it signs itself."""
        key = new_private_key()
        draft = (
            _draft(_named(name), key.public_key(), start=None, lifetime=lifetime)
            .issuer_name(_named(name))
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_only_for("key_cert_sign"), critical=True)
        )
        return cls(draft.sign(key, hashes.SHA256()), key)

    def issue(
        self,
        request: x509.CertificateSigningRequest,
        start: datetime | None = None,
        lifetime: timedelta = timedelta(days=30),
        *,
        purpose: Purpose = Purpose.WRAPPING,
    ) -> x509.Certificate:
        """A certificate that allows the requested key one purpose: a receiver's wraps, and a sender's signs.

        Only the names are copied from the request. Anything else that it asks for, such as the right to sign
        certificates, is ignored.
        """
        key = request.public_key()
        if not request.is_signature_valid:
            raise CertificateError("The signing request was not signed by the key that it holds.")
        names = _extension(request, x509.SubjectAlternativeName)
        if names is None or not isinstance(key, rsa.RSAPublicKey):
            raise CertificateError("A signing request must hold an RSA key and a DNS name.")
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        draft = (
            _draft(request.subject, key, start, lifetime)
            .issuer_name(self.certificate.subject)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(_only_for(Purpose(purpose)), critical=True)
            .add_extension(names, critical=False)
            .add_extension(issuer, critical=False)
        )
        return draft.sign(self._key, hashes.SHA256())


def certified_key(
    certificate: x509.Certificate,
    name: str,
    trusted: x509.Certificate,
    *,
    purpose: Purpose = Purpose.WRAPPING,
) -> rsa.RSAPublicKey:
    """The public key in the certificate, after checking that the authority `trusted` issued it to `name`.

    The signature, the dates and the name are checked by the verifier of the `cryptography` library.
    The certificate must also allow its key this purpose.
    """
    now = datetime.now(UTC)
    policy = verification.PolicyBuilder().store(verification.Store([trusted])).time(now)
    try:
        policy.build_server_verifier(x509.DNSName(name)).verify(certificate, [])
    except verification.VerificationError as error:
        raise _explain_refusal(certificate, name, trusted, now, error) from None
    key = certificate.public_key()
    if not isinstance(key, rsa.RSAPublicKey) or key.key_size < LEAST_BITS:
        raise CertificateError(f"The certificate of {name} holds no RSA key of {LEAST_BITS} bits or more.")
    usage = _extension(certificate, x509.KeyUsage)
    if usage is not None and not getattr(usage, purpose):
        action = _PURPOSES_IN_WORDS[purpose]
        raise CertificateError(f"The certificate of {name} does not allow its key to {action}.")
    return key


def _explain_refusal(
    certificate: x509.Certificate, name: str, trusted: x509.Certificate, now: datetime, error: Exception
) -> CertificateError:
    """Find out why the verifier refused a certificate, since it raises the same error for every cause.

    This only chooses the error to raise. It has no part in deciding whether a certificate is accepted.
    """
    try:
        certificate.verify_directly_issued_by(trusted)
    except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm):
        return UntrustedCertificate(
            f"The certificate was not signed by the trusted authority, {trusted.subject.rfc4514_string()}."
        )
    chain = {"The certificate": certificate, "The authority's own certificate": trusted}
    for description, link in chain.items():
        start, end = link.not_valid_before_utc, link.not_valid_after_utc
        if now > end:
            return ExpiredCertificate(f"{description} expired on {end:%Y-%m-%d at %H:%M} UTC.")
        if now < start:
            return ExpiredCertificate(f"{description} is not valid before {start:%Y-%m-%d at %H:%M} UTC.")
    alternatives = _extension(certificate, x509.SubjectAlternativeName)
    names = alternatives.get_values_for_type(x509.DNSName) if alternatives else []
    if name.lower() not in map(str.lower, names):
        return WrongName(f"The certificate is for {', '.join(names) or 'no DNS name'}, not for {name}.")
    return CertificateError(f"The certificate was refused: {error}")


def _draft(
    subject: x509.Name, key: rsa.RSAPublicKey, start: datetime | None, lifetime: timedelta
) -> x509.CertificateBuilder:
    """The parts that every certificate has. The caller adds the issuer and the permissions, and signs."""
    start = start or datetime.now(UTC) - _CLOCK_SKEW
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + lifetime)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
    )


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _only_for(usage: str) -> x509.KeyUsage:
    """The extension that permits this one use of a key, and forbids all others."""
    return x509.KeyUsage(**{name: name == usage for name in _KEY_USAGES})


def _extension(
    holder: x509.Certificate | x509.CertificateSigningRequest, kind: type[Extension]
) -> Extension | None:
    """The extension of this kind, if the certificate or request has one."""
    for extension in holder.extensions:
        if isinstance(extension.value, kind):
            return extension.value
    return None
