package talonario

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Deferred
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.async
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.runBlocking
import org.junit.jupiter.api.Timeout
import java.io.ByteArrayOutputStream
import java.io.PrintStream
import java.math.BigDecimal
import java.time.Duration
import java.time.Instant
import java.time.LocalDate
import java.time.ZoneOffset
import kotlin.io.path.createTempDirectory
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertTrue

/** Kotlin-specific behavior that the shared scenarios do not cover. */
@Timeout(120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class HostTest {
    private val directory = createTempDirectory().toFile()
    private val sandbox = Sandbox.start()
    private val client = openClient(directory)
    private val issuer = sandbox.buildArcaIssuer()
    private val arca = client.arca(issuer)

    @AfterTest
    fun close() {
        setLogger(null, LogLevel.ERROR)
        client.close()
        sandbox.close()
        directory.deleteRecursively()
    }

    @Test
    fun `document fields have platform types`() {
        val today = LocalDate.now(ZoneOffset.ofHours(-3))
        val line = ArcaLine("Café", BigDecimal("2"), BigDecimal("2.5E+3"), vat = "21")
        val document = arca.issue("sale", sampleInvoice.copy(lines = listOf(line), date = today))
        assertEquals(BigDecimal("5000.00"), document.total)
        assertEquals(today, document.date)
        assertEquals(0, Duration.between(document.createdAt, Instant.now()).toHours())
    }

    @Test
    fun `exception has findings and formatted message`() {
        val error: TalonarioException =
            assertFailsWith<TalonarioException.Invalid> { arca.issue("sale", sampleInvoice.copy(pointOfSale = 0)) }
        assertEquals("10004", error.findings.single().code)
        assertEquals("point_of_sale: 0 is outside 1 to 99998 [10004]", error.message)
    }

    @Test
    fun `panic throws TryAgain and library stays usable`() {
        val error = assertFailsWith<TalonarioException.TryAgain> { sandbox.triggerPanic("expected in a test") }
        assertEquals("the library panicked: expected in a test [panic]", error.message)
        assertTrue(arca.issue("sale", sampleInvoice).deliverable)
    }

    @Test
    fun `preview with out-of-range value throws Invalid`() {
        assertFailsWith<TalonarioException.Invalid> { arca.preview(sampleInvoice.copy(discount = BigDecimal("1E+40"))) }
        assertFailsWith<TalonarioException.Invalid> { arca.preview(sampleInvoice.copy(date = LocalDate.MAX)) }
    }

    @Test
    fun `exported keyring decrypts stored ticket and toString omits secrets`() {
        val ticket = client.wsaa(buildLogin()).ticket("wsfe")
        val secret = Keyring.fromFile("$directory/keyring").exportSecret()
        val keyring = Keyring.parse(secret)
        Talonario.open("sqlite:$directory/journal.db", keyring).use {
            assertEquals(ticket.token(), it.wsaa(buildLogin()).ticket("wsfe").token())
        }
        val output = "$keyring $ticket $issuer ${client.tickets()}"
        assertFalse(listOf(secret.substringAfter(':'), ticket.token(), ticket.sign()).any { it in output })
    }

    @Test
    fun `throwing logger receives its level until cleared`() {
        val logger = Recorder { error("a broken logger") }
        setLogger(logger, LogLevel.INFO)
        val (printed, originalStderr) = ByteArrayOutputStream() to System.err
        System.setErr(PrintStream(printed))
        val document = try {
            arca.issue("sale", sampleInvoice)
        } finally {
            System.setErr(originalStderr)
        }
        assertTrue(document.deliverable)
        assertTrue("IllegalStateException: a broken logger" in printed.toString())
        setLogger(null, LogLevel.DEBUG)
        arca.issue("unlogged", sampleInvoice)
        assertEquals(listOf("INFO logging in to WSAA service=\"wsfe\""), logger.received.toList())
    }

    @Test
    fun `throwing listener receives settled documents until closed`() {
        val (closed, throwing) = Recorder() to Recorder { error("a broken listener") }
        arca.journal().subscribe(closed).close()
        arca.journal().subscribe(throwing)
        client.startWorker()
        for (key in listOf("first", "second")) {
            arca.issue(key, sampleInvoice, Wait(timeoutMs = 0))
            assertEquals(key, throwing.takeEntry())
        }
        assertTrue(closed.received.isEmpty())
    }

    @Test
    fun `coroutine cancellation ends wait and keeps document pending`() = runBlocking {
        issueDuringOutage().cancelAndJoin()
        assertTrue(arca.journal().get("sale")!!.pending)
    }

    @Test
    fun `close ends wait and worker and is idempotent`() = runBlocking {
        val waiting = client.use {
            it.startWorker()
            issueDuringOutage()
        }
        assertTrue(waiting.await().pending)
        assertContains(assertFailsWith<TalonarioException.NotAllowed> { client.runDue() }.message, "closed")
        assertFailsWith<TalonarioException.NotAllowed> { arca.issue("late", sampleInvoice) }
        client.close()
    }

    @Test
    fun `process exit with running worker leaves documents for next run`() {
        val identity = sandbox.sendCommand("test_identity", "tax_id" to TAX_ID)
        directory.resolve("certificate.pem").writeText(identity.joinToString("") { it.asString() })
        val certificate = Certificate.fromFiles("$directory/certificate.pem")
        client.arca(buildArcaIssuer(sandbox.url(), certificate)).issue("before", sampleInvoice)
        sandbox.sendCommand("set_latency_ms", "ms" to 50)

        val java = listOf("${System.getProperty("java.home")}/bin/java", "-cp", System.getProperty("java.class.path"))
        val arguments = listOf("talonario.IssuerProcessKt", "$directory", sandbox.url(), "kotlin", "50", "0")
        val process = ProcessBuilder(java + arguments)
            .redirectErrorStream(true)
            .start()
        process.outputStream.close()
        val output = process.inputStream.reader().readText()
        assertEquals(0, process.waitFor(), output)

        assertEquals(0, client.runUntilIdle().pending)
        assertEquals(101, sandbox.sendCommand("vouchers").size())
    }

    private fun buildLogin() = ArcaLogin(issuer.certificate, issuer.environment, issuer.baseUrl)

    /** Returns once the sale is recorded and its caller is waiting. */
    private fun CoroutineScope.issueDuringOutage(): Deferred<Document> {
        sandbox.sendCommand("set_down", "down" to true)
        val waiting = async(Dispatchers.Default) {
            withWait(timeoutMs = 600_000) { arca.issue("sale", sampleInvoice, it) }
        }
        while (arca.journal().get("sale") == null) Thread.sleep(10)
        return waiting
    }
}
