// The issuer process of `tests/integration/cross_language/README.md`.

import Fixtures
import Foundation
import TalonarioKit

let arguments = CommandLine.arguments
let (directory, url, name, count, timeoutMs) = (arguments[1], arguments[2], arguments[3], arguments[4], arguments[5])
setLogger(logger: Recorder(), level: .debug)
let client = try openClient(in: directory)
let certificate = try Certificate.fromFiles(certificate: "\(directory)/certificate.pem")
let arca = try client.arca(issuer: ArcaIssuer(url: url, certificate: certificate))
_ = try arca.journal().subscribe(listener: Recorder())
try client.startWorker()
FileHandle.standardOutput.write(Data("ready\n".utf8))
_ = readLine()
for key in (1...Int(count)!).flatMap({ ["\(name)-\($0)", "shared-\($0)"] }) {
  let document = try arca.issue(key: key, invoice: sampleInvoice, wait: Wait(timeoutMs: Int64(timeoutMs)))
  print(key, document.number ?? 0, document.authorizationCode ?? "none")
}
