"""A restored journal, and the wrong one."""

import shutil
import threading
from collections.abc import Iterator
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import (
    FAST_OPTIONS,
    TAX_ID,
    build_arca_issuer,
    build_invoice,
    build_line,
    build_sunat_issuer,
    open_client,
    send_command,
)

from talonario import (
    Arca,
    ArcaInvoice,
    Certificate,
    CertificateRequest,
    Document,
    Keyring,
    NotAllowed,
    Sandbox,
    SunatBuyer,
    SunatInvoice,
    SunatLine,
    Talonario,
    Wait,
)


@pytest.fixture
def production_url(sandbox: Sandbox) -> Iterator[str]:
    """A mock of production: a loopback proxy that removes the sandbox's name from its tickets."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            connection = HTTPConnection(sandbox.url().removeprefix("http://"))
            headers = {name: self.headers[name] for name in ("Content-Type", "SOAPAction")}
            connection.request(
                "POST", self.path, self.rfile.read(int(self.headers["Content-Length"])), headers
            )
            response = connection.getresponse()
            body = response.read().replace(b"O=Talonario Sandbox", b"O=Production Mock")
            connection.close()
            self.send_response(response.status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def build_sale(amount: int) -> ArcaInvoice:
    return build_invoice(lines=[build_line(quantity=1, unit_price=amount)])


def open_file(directory: Path, name: str) -> Talonario:
    return Talonario.open(directory / name, Keyring.from_file_or_new(directory / "keyring"), FAST_OPTIONS)


def issue_during_outage(sandbox: Sandbox, arca: Arca, key: str, amount: int) -> Document:
    send_command(sandbox, "set_down", down=True)
    # The first sale of an outage is in doubt, so it is the second that goes under the CAEA.
    arca.issue(f"before-{key}", build_sale(amount + 1))
    document = arca.issue(key, build_sale(amount))
    send_command(sandbox, "set_down", down=False)
    return document


def test_replay_after_restore_of_ordinary_copy_issues_no_second_voucher(
    sandbox: Sandbox, directory: Path
) -> None:
    with open_client(directory) as client:
        arca = client.arca(build_arca_issuer(directory))
        arca.issue("a", build_sale(100))
        arca.issue("b", build_sale(200), Wait(timeout_ms=0))
    shutil.copyfile(directory / "pos.db", directory / "copy.db")
    with open_client(directory) as client:
        last = client.arca(build_arca_issuer(directory)).issue("c", build_sale(300))
    shutil.copyfile(directory / "copy.db", directory / "pos.db")

    with open_client(directory) as client:
        arca = client.arca(build_arca_issuer(directory))
        client.run_until_idle()
        assert arca.issue("c", build_sale(300)).findings[0].code == "voucher_exists"
        assert [document.number for document in arca.adopt_matches("Ana", "restored")] == [2, 3]
        assert arca.issue("c", build_sale(300)).qr == last.qr
    assert len(send_command(sandbox, "vouchers")) == 3


def test_issue_after_restore_with_contingency_point_gives_no_number_twice(
    sandbox: Sandbox, directory: Path, client: Talonario
) -> None:
    for number in (1, 9):
        send_command(
            sandbox, "add_point_of_sale", tax_id=TAX_ID, number=number, service="wsfe", caea=number == 9
        )
    issuer = build_arca_issuer(directory, contingency_point_of_sale=9)
    arca = client.arca(issuer)
    client.run_until_idle()
    arca.issue("first", build_sale(50))
    client.backup_to(directory / "backup.db")
    first = issue_during_outage(sandbox, arca, "a", 100)
    client.run_until_idle()

    with open_file(directory, "backup.db") as restored:
        arca = restored.arca(issuer)
        assert not issue_during_outage(sandbox, arca, "b", 200).deliverable
        restored.run_until_idle()
        assert {opened.voucher_type: opened.number for opened in arca.open_series(9)}[6] == 2
        second = issue_during_outage(sandbox, arca, "c", 300)
    assert [(document.series, document.number) for document in (first, second)] == [("9", 1), ("9", 2)]


def test_flush_after_sunat_restore_recognizes_pending_documents(
    sandbox: Sandbox, directory: Path, client: Talonario
) -> None:
    factura = SunatInvoice(
        series="F001",
        prices_include_tax=True,
        buyer=SunatBuyer(id_type="ruc", id="20100066603", name="Comprador"),
        lines=[SunatLine(description="Pan", quantity=2, unit_price="5.90")],
    )
    sunat = client.sunat(build_sunat_issuer(directory))
    sunat.issue("pending", factura)
    client.backup_to(directory / "backup.db")
    sunat.issue("lost", factura)
    sunat.flush()

    with open_file(directory, "backup.db") as restored:
        sunat = restored.sunat(build_sunat_issuer(directory))
        with pytest.raises(NotAllowed, match="series_closed"):
            sunat.issue("new", factura)
        sunat.flush()
        assert sunat.cdr("pending") is not None
        assert len(send_command(sandbox, "filings")) == 2
        sunat.open_series("F001", "factura", sunat.propose_next_number("F001", "factura").number)
        assert sunat.issue("new", factura).number == 3


def test_replay_in_production_with_mistyped_path_issues_nothing(
    sandbox: Sandbox, directory: Path, client: Talonario, production_url: str
) -> None:
    request = CertificateRequest.for_arca(TAX_ID, "Almacén", "caja")
    certificate = Certificate.from_bytes(
        request.self_signed_pem().encode(), request.private_key_pem().encode()
    )
    issuer = build_arca_issuer(
        directory, environment="production", certificate=certificate, base_url=production_url
    )
    assert client.arca(issuer).issue("a", build_sale(100)).number == 1
    send_command(sandbox, "expire_tickets")

    with open_file(directory, "psos.db") as mistyped:
        document = mistyped.arca(issuer).issue("a", build_sale(100))
        mistyped.run_until_idle()
    assert document.pending
    assert document.findings[0].code == "series_not_open"
    assert len(send_command(sandbox, "vouchers")) == 1
