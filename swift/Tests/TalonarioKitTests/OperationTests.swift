import Fixtures
import TalonarioKit
import XCTest

/// The doctor, health and search.
final class OperationTests: XCTestCase {
  func testDoctorSearchAndHealthReportOnIssuer() throws {
    let (directory, sandbox) = (try createTemporaryDirectory(), try Sandbox.start())
    let (client, issuer) = (try openClient(in: directory), try sandbox.buildArcaIssuer())
    defer {
      client.close()
      sandbox.stop()
      removeDirectory(directory)
    }
    let keyring = try Keyring.fromFile(path: "\(directory)/keyring")
    let doctor = Doctor(database: "sqlite:\(directory)/journal.db", keyring: keyring)
    XCTAssertTrue(doctor.examineArca(issuer: issuer).ready)

    let arca = try client.arca(issuer: issuer)
    var named = sampleInvoice
    named.buyer = ArcaBuyer(idType: .cuit, id: "30000000007", vatStatus: .exempt)
    _ = try arca.issue(key: "anonymous", invoice: sampleInvoice)
    _ = try arca.issue(key: "named", invoice: named)
    let found = try arca.journal().search(search: Search(buyerId: "30-00000000-7"))
    XCTAssertEqual(found.documents.map(\.key), ["named"])
    let health = try arca.health()
    XCTAssertEqual(health.level, .ok)
    XCTAssertTrue(prometheusText(issuers: [health]).contains("state=\"authorized\"} 2\n"))
  }
}
