// A checkout against the built-in sandbox: show the total, charge, and get the CAE.

import Foundation
import TalonarioKit

let folder = FileManager.default.temporaryDirectory.appendingPathComponent(UUID().uuidString)
try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: false)
let sandbox = try Sandbox.start()

let book = try Talonario.open(
  database: "sqlite:\(folder.path)/pos.db", keyring: .fromFileOrNew(path: "\(folder.path)/keyring"))
let shop = try book.arca(
  issuer: ArcaIssuer(
    taxId: "20-11111111-2", name: "Almacén Ejemplo", address: "Calle Ejemplo 123", vatStatus: .registered,
    certificate: sandbox.certificate(taxId: "20-11111111-2"), environment: .sandbox, baseUrl: sandbox.url()))

let cart = ArcaInvoice(
  pointOfSale: 1, pricesIncludeTax: true,
  lines: [ArcaLine(description: "Nafta", quantity: 3.133, unitPrice: 1250, vat: "21")])
if let totals = try shop.preview(invoice: cart).totals { print("To pay: \(totals.total)") }

let document = try await withWait { [shop, cart] in try shop.issue(key: "sale-1042", invoice: cart, wait: $0) }
if document.deliverable, let number = document.number, let cae = document.authorizationCode {
  print("Invoice \(number), CAE \(cae)")
} else {
  print("\(document.state): \(document.findings.map(\.english))")
}

book.close()
try? FileManager.default.removeItem(at: folder)
