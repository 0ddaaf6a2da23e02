"""A party's private key and its self-signed certificate, which its peers pin."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ppdm_duck.errors import OptionError
from ppdm_duck.extras import require_extra
from ppdm_duck.io import paths

with require_extra("parties"):
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

_PARTY_NAME_PATTERN = re.compile(r"[a-z]([a-z0-9-]{0,38}[a-z0-9])?")
_VALIDITY_PERIOD = timedelta(days=730)
_CLOCK_SKEW = timedelta(days=1)
_PEM = serialization.Encoding.PEM


def check_party_name(name: str) -> None:
    """Reject a name that is not valid as both a file name and a DNS label."""
    if not _PARTY_NAME_PATTERN.fullmatch(name):
        raise OptionError(
            "A party's name must start with a letter, and have up to 40 lower-case letters, digits "
            f"and inner hyphens; got {name!r}."
        )


def get_subject_name(party_name: str) -> str:
    """Return the host name in a party's certificate. It is never resolved."""
    return f"{party_name}.ppdm.invalid"


def create_identity(name: str, output_directory: Path) -> tuple[Path, Path]:
    """Write `NAME.key`, readable only by its owner, and `NAME.crt`. Neither may already exist."""
    check_party_name(name)
    key_path, certificate_path = output_directory / f"{name}.key", output_directory / f"{name}.crt"
    for path in (key_path, certificate_path):
        paths.validate_output_path(path, [])
        if path.exists():
            raise OptionError(
                f"{path} already exists, and peers may have pinned it. Move it first."
            )
    private_key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, get_subject_name(name))])
    builder = x509.CertificateBuilder(
        subject,
        subject,
        private_key.public_key(),
        x509.random_serial_number(),
        now - _CLOCK_SKEW,
        now + _VALIDITY_PERIOD,
    )
    for extension in _build_extensions(name):
        builder = builder.add_extension(extension, critical=True)
    with paths.open_atomic_writer(key_path, is_private=True) as key_file:
        key_format = serialization.PrivateFormat.PKCS8
        key_file.write(private_key.private_bytes(_PEM, key_format, serialization.NoEncryption()))
        with paths.open_atomic_writer(certificate_path) as certificate_file:
            certificate_file.write(builder.sign(private_key, hashes.SHA256()).public_bytes(_PEM))
    return key_path, certificate_path


def read_certificate(path: Path, name: str) -> bytes:
    """Return the first certificate in `path`. It must be for `name` only, and not be a CA's."""
    with paths.translate_read_errors([path]):
        pem = path.read_bytes()
    try:
        certificate = x509.load_pem_x509_certificate(pem)
        extensions = [extension.value for extension in certificate.extensions]
        is_valid = extensions == _build_extensions(name)
    except ValueError, x509.DuplicateExtension, x509.InvalidVersion:
        is_valid = False
    if not is_valid:
        raise OptionError(
            f"{path} is not a certificate from `ppdm party init {name}`. Ask {name} for it."
        )
    if not certificate.not_valid_before_utc <= datetime.now(UTC) <= certificate.not_valid_after_utc:
        raise OptionError(
            f"{path} has expired or is not yet valid. Check the clock, or have {name} run "
            "`ppdm party init`."
        )
    return certificate.public_bytes(_PEM)


def read_private_key(path: Path, certificate: bytes) -> bytes:
    """Return the private key in `path`, which must match `certificate`."""
    with paths.translate_read_errors([path]):
        pem = path.read_bytes()
    try:
        public_key = serialization.load_pem_private_key(pem, password=None).public_key()
    except ValueError, TypeError, UnsupportedAlgorithm:
        public_key = None
    if public_key != x509.load_pem_x509_certificate(certificate).public_key():
        raise OptionError(
            f"{path} is not the key of this party's certificate. Use the two files from one run of "
            "`ppdm party init`."
        )
    return pem


def compute_fingerprint(certificate: bytes) -> str:
    """Return a certificate's SHA-256 in hexadecimal, for comparison out of band."""
    return x509.load_pem_x509_certificate(certificate).fingerprint(hashes.SHA256()).hex()


def _build_extensions(name: str) -> list[x509.ExtensionType]:
    return [
        x509.SubjectAlternativeName([x509.DNSName(get_subject_name(name))]),
        x509.BasicConstraints(ca=False, path_length=None),
    ]
