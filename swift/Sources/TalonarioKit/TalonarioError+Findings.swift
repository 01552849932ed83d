import Foundation

extension TalonarioError: LocalizedError, CustomStringConvertible {
  /// The causes, each with a stable code and text in English and Spanish.
  public var findings: [Finding] {
    switch self {
    case .invalid(let findings), .keyConflict(let findings), .notFound(let findings), .notAllowed(let findings),
      .setup(let findings), .unavailable(let findings), .storage(let findings), .tryAgain(let findings):
      findings
    }
  }

  public var description: String {
    findings.map { ($0.field.isEmpty ? "" : "\($0.field): ") + "\($0.english) [\($0.code)]" }.joined(separator: "; ")
  }

  public var errorDescription: String? { description }
}
