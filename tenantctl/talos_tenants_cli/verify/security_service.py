"""Talos's SecurityService, by which a worker asks the signer for its certificate.

It is spoken with grpclib, on Python's own TLS. The TLS inside grpcio takes no Ed25519 certificate.
"""

from typing import Any

from google.protobuf import descriptor_pb2, message_factory

METHOD = "/securityapi.SecurityService/Certificate"
TOKEN_HEADER = "token"


def _message(name: str, *fields: str) -> Any:
    """A message of `bytes` fields, numbered from 1. Generated code would tie us to one protobuf release."""
    file = descriptor_pb2.FileDescriptorProto(name=f"{name}.proto", package="securityapi", syntax="proto3")
    message = file.message_type.add(name=name)
    for number, field in enumerate(fields, 1):
        message.field.add(name=field, number=number, type=descriptor_pb2.FieldDescriptorProto.TYPE_BYTES)
    return message_factory.GetMessages([file])[f"securityapi.{name}"]


CertificateRequest = _message("CertificateRequest", "csr")
CertificateResponse = _message("CertificateResponse", "ca", "crt")
