// The Swift driver of `tests/benchmarks/run`. `docs/speed.md` describes its requests.

import Fixtures
import Foundation
import TalonarioKit

struct Order: Decodable {
  let call: String
  let keys: [String]
  let carts: [[[String: String]]]
  let day: String
  let perCall: Int
}

struct BenchmarkIssuer {
  let client: Talonario
  let arca: Arca

  init() throws {
    let certificate = try Certificate.fromFiles(certificate: "sandbox.crt", privateKey: "sandbox.key")
    var issuer = ArcaIssuer(url: CommandLine.arguments[1], certificate: certificate)
    issuer.tenant = "shop"
    client = try openClient(in: ".", timing: Timing())
    arca = try client.arca(issuer: issuer)
  }

  func runCall(_ name: String, sales: [ArcaSale], day: CalendarDay) throws -> Int {
    let key = sales[0].key
    switch name {
    case "open":
      try BenchmarkIssuer().client.close()
      return 1
    case "preview": return try sales.count { try arca.preview(invoice: $0.invoice).valid }
    case "issue": return try arca.issue(key: key, invoice: sales[0].invoice).deliverable ? 1 : 0
    case "bulk": return try arca.issueMany(sales: sales).count { $0.document?.deliverable == true }
    case "record": return try arca.issueMany(sales: sales, wait: Wait(timeoutMs: 0)).count { $0.document != nil }
    case "worker": return try sales.count - Int(client.runUntilIdle().pending)
    case "credit": return try arca.credit(key: "\(key)-note", originalKey: key).deliverable ? 1 : 0
    case "render": return try arca.render(key: key, format: .pdf).isEmpty ? 0 : 1
    case "search": return try arca.journal().search(search: Search(firstDay: day, state: .authorized)).documents.count
    case "export": return try Int(arca.exportCsv(firstDay: day, lastDay: day, path: "\(key).csv"))
    default: fatalError("unknown call \(name)")
    }
  }
}

func buildLine(_ fields: [String: String]) -> ArcaLine {
  ArcaLine(
    description: fields["description"]!, quantity: Decimal(string: fields["quantity"]!)!,
    unitPrice: Decimal(string: fields["unit_price"]!)!, vat: fields["vat"])
}

let (benchmarkIssuer, decoder) = (try BenchmarkIssuer(), JSONDecoder())
decoder.keyDecodingStrategy = .convertFromSnakeCase
while let text = readLine() {
  let order = try decoder.decode(Order.self, from: Data(text.utf8))
  let day = CalendarDay(order.day)!
  let invoices = order.carts.map {
    ArcaInvoice(pointOfSale: 1, pricesIncludeTax: false, lines: $0.map(buildLine), date: day)
  }
  let sales = order.keys.enumerated().map { ArcaSale(key: $1, invoice: invoices[$0 % invoices.count]) }
  var done = 0
  let wallMs = try stride(from: 0, to: sales.count, by: order.perCall).map { first in
    let group = Array(sales[first...].prefix(order.perCall))
    return try ContinuousClock().measure { done += try benchmarkIssuer.runCall(order.call, sales: group, day: day) }
      / .milliseconds(1)
  }
  FileHandle.standardOutput.write(Data("{\"wall_ms\": \(wallMs), \"done\": \(done)}\n".utf8))
}
benchmarkIssuer.client.close()
