import Fixtures
import TalonarioKit
import XCTest

/// Swift-specific behavior that the shared scenarios do not cover.
final class HostTests: XCTestCase {
  private var directory: String!
  private var sandbox: Sandbox!
  private var client: Talonario!
  private var issuer: ArcaIssuer!
  private var arca: Arca!

  override func setUpWithError() throws {
    (directory, sandbox) = (try createTemporaryDirectory(), try Sandbox.start())
    (client, issuer) = (try openClient(in: directory), try sandbox.buildArcaIssuer())
    arca = try client.arca(issuer: issuer)
  }

  override func tearDown() {
    client.close()
    sandbox.stop()
    removeDirectory(directory)
  }

  func testIssueWithDecimalLiteralKeepsExactTotal() throws {
    var invoice = sampleInvoice
    // 15 × 3.133 is a tie at half a cent, which the stored 3.132999999999999488 would round down.
    invoice.lines = [ArcaLine(description: "Tornillo", quantity: 15, unitPrice: 3.133, vat: "21")]
    invoice.date = CalendarDay(Date(), in: TimeZone(secondsFromGMT: -3 * 3600)!)
    let document = try arca.issue(key: "sale", invoice: invoice)
    XCTAssertEqual(document.total, 47)
    XCTAssertEqual(document.date, invoice.date)
    XCTAssertEqual(document.createdAt.timeIntervalSinceNow, 0, accuracy: 3600)
  }

  func testErrorHasFindingsAndFormattedMessage() {
    var invoice = sampleInvoice
    invoice.pointOfSale = 0
    XCTAssertThrowsError(try arca.issue(key: "sale", invoice: invoice)) { error in
      guard case TalonarioError.invalid(let findings) = error else { return XCTFail("\(error)") }
      XCTAssertEqual(findings.map(\.code), ["10004"])
      XCTAssertEqual(error.localizedDescription, "point_of_sale: 0 is outside 1 to 99998 [10004]")
    }
  }

  func testPanicThrowsTryAgainAndLibraryStaysUsable() throws {
    XCTAssertThrowsError(try sandbox.triggerPanic(message: "expected in a test")) { error in
      guard case TalonarioError.tryAgain = error else { return XCTFail("\(error)") }
      XCTAssertEqual(error.localizedDescription, "the library panicked: expected in a test [panic]")
    }
    XCTAssert(try arca.issue(key: "sale", invoice: sampleInvoice).deliverable)
  }

  func testPreviewWithOutOfRangeValueThrowsInvalid() {
    var invoices = [sampleInvoice, sampleInvoice, sampleInvoice]
    (invoices[0].discount, invoices[1].discount) = (.nan, .greatestFiniteMagnitude)
    invoices[2].date = CalendarDay(year: 2024, month: 2, day: 30)
    for invoice in invoices {
      XCTAssertThrowsError(try arca.preview(invoice: invoice)) {
        XCTAssertEqual(($0 as? TalonarioError)?.findings.map(\.code), ["unreadable"])
      }
    }
  }

  func testExportedKeyringDecryptsStoredTicketAndDumpOmitsSecrets() throws {
    let login = ArcaLogin(certificate: issuer.certificate, environment: .sandbox, baseUrl: sandbox.url())
    let ticket = try client.wsaa(login: login).ticket(service: "wsfe")
    let secret = try Keyring.fromFile(path: directory + "/keyring").exportSecret()
    let keyring = try Keyring.parse(text: secret)
    let reopened = try Talonario.open(database: "sqlite:" + directory + "/journal.db", keyring: keyring)
    XCTAssertEqual(try reopened.wsaa(login: login).ticket(service: "wsfe").token(), ticket.token())
    var output = ""
    dump((keyring, ticket, issuer, try client.tickets()), to: &output)
    XCTAssertFalse([String(secret.suffix(44)), ticket.token(), ticket.sign()].contains { output.contains($0) })
  }

  func testLoggerReceivesItsLevelUntilCleared() async throws {
    let logger = Recorder()
    setLogger(logger: logger, level: .info)
    _ = try arca.issue(key: "sale", invoice: sampleInvoice)
    setLogger(logger: nil, level: .debug)
    _ = try arca.issue(key: "unlogged", invoice: sampleInvoice)
    let received = await logger.drainEntries()
    XCTAssertEqual(received, [#"info logging in to WSAA service="wsfe""#])
  }

  func testListenerReceivesSettledDocumentsUntilCancelled() async throws {
    let (cancelled, listener) = (Recorder(), Recorder())
    try arca.journal().subscribe(listener: cancelled).cancel()
    _ = try arca.journal().subscribe(listener: listener)
    try client.startWorker()
    _ = try arca.issue(key: "sale", invoice: sampleInvoice, wait: Wait(timeoutMs: 0))
    let (received, unexpected) = (await listener.takeEntry(), await cancelled.drainEntries())
    XCTAssertEqual(received, "sale")
    XCTAssertEqual(unexpected, [])
  }

  func testTaskCancellationEndsWaitAndKeepsDocumentPending() async throws {
    let waiting = try await issueDuringOutage()
    waiting.cancel()
    let document = try await waiting.value
    XCTAssert(document.pending)
  }

  func testCloseEndsWaitAndWorker() async throws {
    try client.startWorker()
    let waiting = try await issueDuringOutage()
    client.close()
    let document = try await waiting.value
    XCTAssert(document.pending)
    XCTAssertThrowsError(try client.runDue()) {
      XCTAssertEqual(($0 as? TalonarioError)?.findings.first?.code, "closed")
    }
  }

  func testProcessExitWithRunningWorkerLeavesDocumentsForNextRun() throws {
    let identity = try sendCommand(#""test_identity", "tax_id": "\#(taxId)""#)
    let pem = try identity.fields.values.map { try $0.read() as String }.joined()
    try pem.write(toFile: directory + "/certificate.pem", atomically: true, encoding: .utf8)
    issuer.certificate = try .fromBytes(certificate: Data(pem.utf8))
    _ = try client.arca(issuer: issuer).issue(key: "before", invoice: sampleInvoice)
    try sendCommand(#""set_latency_ms", "ms": 50"#)

    let process = Process()
    let products = Bundle(for: Self.self).bundleURL
    process.executableURL = (products.pathExtension == "xctest" ? products.deletingLastPathComponent() : products)
      .appendingPathComponent("IssuerProcess")
    process.arguments = [directory, sandbox.url(), "swift", "50", "0"]
    (process.standardInput, process.standardOutput) = (FileHandle.nullDevice, FileHandle.nullDevice)
    try process.run()
    process.waitUntilExit()
    XCTAssertEqual(process.terminationStatus, 0)

    XCTAssertEqual(try client.runUntilIdle().pending, 0)
    XCTAssertEqual(try sendCommand(#""vouchers""#).items.count, 101)
  }

  @discardableResult
  private func sendCommand(_ nameAndFields: String) throws -> JSON {
    try XCTUnwrap(JSON(parsing: sandbox.control(command: #"{"command": \#(nameAndFields)}"#)).fields["ok"])
  }

  /// Returns once the sale is recorded and its caller is waiting.
  private func issueDuringOutage() async throws -> Task<Document, Error> {
    try sendCommand(#""set_down", "down": true"#)
    let arca: Arca = arca
    let waiting = Task {
      try await withWait(timeoutMs: .max) { try arca.issue(key: "sale", invoice: sampleInvoice, wait: $0) }
    }
    while try arca.journal().get(key: "sale") == nil { try await Task.sleep(for: .milliseconds(10)) }
    return waiting
  }
}
