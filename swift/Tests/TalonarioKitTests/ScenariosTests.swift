import Fixtures
import TalonarioKit
import XCTest

/// Runs the scenarios that all languages share. Their format is in `tests/scenarios/README.md`.
final class ScenariosTests: XCTestCase {
  func testScenariosReturnExpectedResults() throws {
    let directory = URL(fileURLWithPath: #filePath).appendingPathComponent("../../../../tests/scenarios").standardized
    let files = try FileManager.default.contentsOfDirectory(atPath: directory.path).filter { $0.hasSuffix(".json") }
    XCTAssertFalse(files.isEmpty)
    for file in files {
      try runScenario(JSON(parsing: String(contentsOfFile: "\(directory.path)/\(file)", encoding: .utf8)), named: file)
    }
  }

  private func runScenario(_ scenario: JSON, named name: String) throws {
    let (sandbox, directory) = (try Sandbox.start(), try createTemporaryDirectory())
    let client = try openClient(
      in: directory, timing: Timing(backoffBaseMs: 20, backoffMaxMs: 100, breakerCooldownMs: 100))
    let perform: (JSON) throws -> Any
    if scenario["authority"] == .text("sunat") {
      let sunat = try client.sunat(issuer: sandbox.buildSunatIssuer())
      perform = { try self.runCall($0, sandbox, sunat) }
    } else {
      var issuer = try sandbox.buildArcaIssuer(vatStatus: scenario["vat_status"].read())
      issuer.contingencyPointOfSale = try scenario["contingency_point_of_sale"].read()
      let arca = try client.arca(issuer: issuer)
      perform = { try self.runCall($0, sandbox, client, arca) }
    }
    for (index, step) in scenario["steps"].items.enumerated() {
      let (outcome, actual): (String, JSON)
      do {
        (outcome, actual) = ("expect", JSON(reflecting: try perform(step)))
      } catch let error as TalonarioError {
        (outcome, actual) = ("error", JSON(reflecting: error))
      }
      XCTAssert(step.fields[outcome].map { matches($0, actual) } == true, "\(name), step \(index): \(actual)")
    }
    client.close()
    removeDirectory(directory)
  }

  private func runCall(_ step: JSON, _ sandbox: Sandbox, _ client: Talonario, _ arca: Arca) throws -> Any {
    func readArgument<T: Decodable>(_ name: String) throws -> T { try step[name].read() }
    return switch try readArgument("call") as String {
    case "preview": try arca.preview(invoice: readArgument("invoice"))
    case "issue": try arca.issue(key: readArgument("key"), invoice: readArgument("invoice"))
    case "revise": try arca.revise(key: readArgument("key"), invoice: readArgument("invoice"))
    case "issue_many": try arca.issueMany(sales: readArgument("sales"))
    case "credit":
      try arca.credit(
        key: readArgument("key"), originalKey: readArgument("original_key"),
        credit: step.fields["credit"].map { try $0.read() })
    case "withdraw": try arca.withdraw(key: readArgument("key"), who: readArgument("who"), why: readArgument("why"))
    case "taxpayer": try arca.taxpayer(taxId: readArgument("tax_id"))
    case "last_number":
      try arca.queries().lastNumber(
        pointOfSale: readArgument("point_of_sale"), voucherType: readArgument("voucher_type"))
    case "render": try render(step, arca.render(key:format:style:))
    case "invoice": try arca.invoice(key: readArgument("key"))
    case "get": try arca.journal().get(key: readArgument("key")) as Any
    case "run_until_idle": try client.runUntilIdle(wait: Wait(timeoutMs: step["wait"]["timeout_ms"].read()))
    case "control": try sandbox.control(step["command"])
    case let call: fatalError("\(call) is not a call")
    }
  }

  private func runCall(_ step: JSON, _ sandbox: Sandbox, _ sunat: Sunat) throws -> Any {
    func readArgument<T: Decodable>(_ name: String) throws -> T { try step[name].read() }
    return switch try readArgument("call") as String {
    case "preview": try sunat.preview(invoice: readArgument("invoice"))
    case "issue": try sunat.issue(key: readArgument("key"), invoice: readArgument("invoice"))
    case "revise": try sunat.revise(key: readArgument("key"), invoice: readArgument("invoice"))
    case "issue_many": try sunat.issueMany(sales: readArgument("sales"))
    case "credit":
      try sunat.credit(
        key: readArgument("key"), originalKey: readArgument("original_key"),
        credit: step.fields["credit"].map { try $0.read() })
    case "void_document":
      try sunat.voidDocument(key: readArgument("key"), who: readArgument("who"), reason: readArgument("reason"))
    case "flush": try sunat.flush()
    case "open_series":
      try sunat.openSeries(
        series: readArgument("series"), kind: readArgument("kind"), nextNumber: readArgument("next_number"))
    case "render": try render(step, sunat.render(key:format:style:))
    case "xml": try sunat.xml(key: readArgument("key"))
    case "get": try sunat.journal().get(key: readArgument("key")) as Any
    case "control": try sandbox.control(step["command"])
    case let call: fatalError("\(call) is not a call")
    }
  }

  private func render(_ step: JSON, _ call: (String, Format, PrintStyle?) throws -> Data) throws -> Bool {
    let formatName: String = try step["format"].read()
    let expectedText: String = try step["seek"].read()
    let letters = formatName.replacingOccurrences(of: "-", with: "")
    let format = try XCTUnwrap(Format.allCases.first { "\($0)".lowercased() == letters })
    let style: PrintStyle? = try step.fields["style"].map { try $0.read() }
    return try call(step["key"].read(), format, style).range(of: Data(expectedText.utf8)) != nil
  }

  private func matches(_ expected: JSON, _ actual: JSON) -> Bool {
    switch (expected, actual) {
    case (.object(let fields), .object): fields.allSatisfy { matches($1, actual[$0]) }
    case (.list(let expected), .list(let actual)): expected.elementsEqual(actual, by: matches)
    case (.text("*"), _): actual != .null
    case (.text(let expected), .text(let actual)) where expected.wholeMatch(of: #/\d+\.\d+/#) != nil:
      Decimal(string: expected) == Decimal(string: actual)
    case (.text(let expected), .text(let actual)): expected.utf8.elementsEqual(actual.utf8)
    default: expected == actual
    }
  }
}
