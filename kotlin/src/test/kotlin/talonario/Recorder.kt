package talonario

import java.util.concurrent.LinkedBlockingQueue
import java.util.concurrent.TimeUnit

/** Records log lines and settled keys, and then calls `onRecorded`. */
class Recorder(private val onRecorded: () -> Unit = {}) :
    TalonarioLogger,
    Listener {
    val received = LinkedBlockingQueue<String>()

    fun takeEntry(): String? = received.poll(60, TimeUnit.SECONDS)

    override fun log(level: LogLevel, message: String) = recordEntry("$level $message")

    override fun onSettled(document: Document) = recordEntry(document.key)

    private fun recordEntry(text: String) {
        received.add(text)
        onRecorded()
    }
}
