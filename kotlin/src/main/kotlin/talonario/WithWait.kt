package talonario

import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.async
import kotlinx.coroutines.coroutineScope

/**
 * Makes a blocking call on [Dispatchers.IO], with a [Wait] that ends when the coroutine is cancelled.
 *
 * Cancelling loses nothing: a sale that was recorded stays in the outbox.
 *
 * ```
 * val document = withWait { arca.issue("sale-1042", invoice, it) }
 * ```
 */
suspend fun <T> withWait(timeoutMs: Long? = null, call: (Wait) -> T): T = coroutineScope {
    val cancellation = Cancellation()
    try {
        async(Dispatchers.IO) { call(Wait(timeoutMs, cancellation)) }.await()
    } finally {
        cancellation.cancel()
    }
}
