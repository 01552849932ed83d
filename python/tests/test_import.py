"""Importing vouchers that the authority already holds."""

from datetime import date
from decimal import Decimal
from pathlib import Path

from support import build_sunat_issuer, open_client

from talonario import ImportStatus, SunatInvoice, SunatLine, Talonario


def test_import_files_with_exported_directory_restores_document(client: Talonario, directory: Path) -> None:
    sunat = client.sunat(build_sunat_issuer(directory))
    bread = SunatLine(description="Pan", quantity=2, unit_price="5.90")
    sunat.issue("sale", SunatInvoice(series="B001", prices_include_tax=True, lines=[bread]))
    sunat.flush()
    archive, other_directory = directory / "archive", directory / "other"
    sunat.export_files(date(2000, 1, 1), date(2999, 1, 1), archive)
    other_directory.mkdir()

    with open_client(other_directory) as other_client:
        other = other_client.sunat(build_sunat_issuer(directory))
        imported, refused = other.import_files([archive, directory / "url"])
        assert (imported.status, refused.status) == (ImportStatus.IMPORTED, ImportStatus.REFUSED)
        assert (refused.source, refused.findings[0].code) == (str(directory / "url"), "not_xml")
        assert other.xml(imported.key) == sunat.xml("sale")
        assert other.import_files([archive])[0].status == ImportStatus.UNCHANGED
        assert other.credit("refund", imported.key).total == Decimal("11.80")
