import TalonarioKit

/// Records log lines and settled keys.
public final class Recorder: TalonarioLogger, Listener {
  private let stream = AsyncStream.makeStream(of: String.self)

  public init() {}

  public func log(level: LogLevel, message: String) { stream.continuation.yield("\(level) \(message)") }

  public func onSettled(document: Document) { stream.continuation.yield(document.key) }

  public func takeEntry() async -> String? { await stream.stream.first { _ in true } }

  /// Stops recording, and returns the entries that `takeEntry` has not.
  public func drainEntries() async -> [String] {
    stream.continuation.finish()
    return await stream.stream.reduce(into: []) { $0.append($1) }
  }
}
