"""Health, search, export, the doctor and certificate requests."""

import csv
from datetime import date

from support import TAX_ID, build_arca_issuer, build_invoice

from talonario import (
    ArcaBuyer,
    CertificateRequest,
    Doctor,
    Keyring,
    Search,
    Wait,
    describe_certificate,
    prometheus_text,
)


def test_health_search_export_and_audit(arca, directory):
    buyer = ArcaBuyer(id_type="cuit", id="30000000007", vat_status="exempt")
    sale = arca.issue("sale", build_invoice(buyer=buyer))
    assert arca.queries().audit(1, 6).differences == []
    arca.issue("queued", build_invoice(), Wait(timeout_ms=0))

    health = arca.health()
    assert (health.level, health.pending, health.overdue) == ("ok", 1, 0)
    assert 'state="authorized"} 1\n' in prometheus_text([health])
    found = arca.journal().search(Search(buyer_id="30-00000000-7", first_day=sale.date, state="authorized"))
    assert (found.documents, found.cursor) == ([sale], None)
    assert arca.export_csv(date.min, date.max, directory / "sales.csv") == 1
    lines = (directory / "sales.csv").read_text(encoding="utf-8-sig").splitlines()
    assert [row["Documento"] for row in csv.DictReader(lines, delimiter=";")] == ["CUIT 30000000007"]


def test_doctor_with_undelegated_tax_id_fails_delegation_check(client, directory):
    doctor = Doctor(f"sqlite:{directory}/pos.db", Keyring.from_file(directory / "keyring"))
    assert doctor.examine_arca(build_arca_issuer(directory), [1]).ready
    [failed] = [
        check
        for check in doctor.examine_arca(build_arca_issuer(directory, tax_id="30000000007")).checks
        if check.steps
    ]
    assert (failed.topic, failed.result, failed.steps[0].code) == ("delegation", "failed", "delegate_service")


def test_certificate_request_repr_omits_private_key():
    request = CertificateRequest.for_arca(TAX_ID, "Almacén", "caja")
    [key] = describe_certificate(request.private_key_pem().encode())
    assert key.key_fingerprint == describe_certificate(request.request_pem().encode())[0].key_fingerprint
    assert request.private_key_pem().splitlines()[5] not in repr([request, key])
