import Foundation
import TalonarioKit

public let taxId = "20111111112"

public let sampleInvoice = ArcaInvoice(
  pointOfSale: 1, pricesIncludeTax: true,
  lines: [ArcaLine(description: "Café", quantity: 2, unitPrice: 2500, vat: "21")])

public func createTemporaryDirectory() throws -> String {
  let directory = FileManager.default.temporaryDirectory.appendingPathComponent(UUID().uuidString)
  try FileManager.default.createDirectory(at: directory, withIntermediateDirectories: false)
  return directory.path
}

/// Ignores errors: a request that outlives `close` may delete SQLite's WAL files during the removal.
public func removeDirectory(_ directory: String) {
  try? FileManager.default.removeItem(atPath: directory)
}

public func openClient(in directory: String, timing: Timing = Timing(leaseMs: 1000)) throws -> Talonario {
  try Talonario.open(
    database: "sqlite:\(directory)/journal.db", keyring: .fromFileOrNew(path: "\(directory)/keyring"),
    options: Options(timing: timing))
}

extension ArcaIssuer {
  public init(url: String, certificate: Certificate, vatStatus: VatStatus = .registered) {
    self.init(
      taxId: Fixtures.taxId, name: "Almacén", address: "Calle 1", vatStatus: vatStatus, certificate: certificate,
      environment: .sandbox, baseUrl: url)
  }
}

extension Sandbox {
  public func buildSunatIssuer() throws -> SunatIssuer {
    SunatIssuer(
      taxId: "20000000001", name: "Ferretería", address: "Av. 1", certificate: try certificate(taxId: "20000000001"),
      credentials: try SunatCredentials(solUser: "MODDATOS", solPassword: "MODDATOS"), environment: .sandbox,
      baseUrl: url())
  }

  public func buildArcaIssuer(vatStatus: VatStatus = .registered) throws -> ArcaIssuer {
    ArcaIssuer(url: url(), certificate: try certificate(taxId: taxId), vatStatus: vatStatus)
  }
}
