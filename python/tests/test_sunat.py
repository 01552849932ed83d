"""SUNAT behavior that the shared scenarios do not cover."""

import io
import zipfile

from support import build_sunat_issuer

from talonario import SunatInvoice, SunatLine


def test_cdr_after_flush_returns_zip_bytes(client, directory):
    sunat = client.sunat(build_sunat_issuer(directory))
    bread = SunatLine(description="Pan", quantity=2, unit_price="5.90")
    sunat.issue("sale", SunatInvoice(series="B001", prices_include_tax=True, lines=[bread]))
    assert sunat.cdr("sale") is None
    sunat.flush()
    assert zipfile.ZipFile(io.BytesIO(sunat.cdr("sale"))).namelist()[-1].startswith("R-20000000001-RC-")


def test_issuer_repr_omits_password(directory):
    issuer = build_sunat_issuer(directory, password="hunter2")
    assert "hunter2" not in repr(issuer) + repr(issuer.credentials)
