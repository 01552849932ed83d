extension TalonarioError {
  /// A panic may follow a commit, so the caller must repeat the call with the same key.
  init(panicMessage: String) {
    let finding = Finding(
      code: "panic", severity: .error, field: "", english: "the library panicked: \(panicMessage)",
      spanish: "la biblioteca falló: \(panicMessage)")
    self = .tryAgain(findings: [finding])
  }
}
