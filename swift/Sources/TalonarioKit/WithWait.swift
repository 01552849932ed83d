import Dispatch

/// Makes a blocking call on a thread that may block, with a ``Wait`` that ends when the task is cancelled.
///
/// Cancelling loses nothing: a sale that was recorded comes back pending, and stays in the outbox.
///
///     let document = try await withWait { try arca.issue(key: "sale-1042", invoice: invoice, wait: $0) }
public func withWait<T: Sendable>(
  timeoutMs: Int64? = nil, _ call: @escaping @Sendable (Wait) throws -> T
) async throws -> T {
  let cancellation = Cancellation()
  let wait = Wait(timeoutMs: timeoutMs, cancellation: cancellation)
  return try await withTaskCancellationHandler {
    try await withCheckedThrowingContinuation { continuation in
      DispatchQueue.global().async { continuation.resume(with: Result { try call(wait) }) }
    }
  } onCancel: {
    cancellation.cancel()
  }
}
