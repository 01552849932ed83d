package talonario

import kotlin.io.path.createTempDirectory
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertTrue

/** The doctor, health and search. */
class OperationTest {
    private val directory = createTempDirectory().toFile()
    private val sandbox = Sandbox.start()
    private val client = openClient(directory)

    @AfterTest
    fun close() {
        client.close()
        sandbox.close()
        directory.deleteRecursively()
    }

    @Test
    fun `doctor, search and health report on issuer`() {
        val issuer = sandbox.buildArcaIssuer()
        val doctor = Doctor("sqlite:$directory/journal.db", Keyring.fromFile("$directory/keyring"))
        assertTrue(doctor.examineArca(issuer).ready)

        val arca = client.arca(issuer)
        val buyer = ArcaBuyer(ArcaIdType.CUIT, "30000000007", vatStatus = VatStatus.EXEMPT)
        arca.issue("anonymous", sampleInvoice)
        arca.issue("named", sampleInvoice.copy(buyer = buyer))
        assertEquals(listOf("named"), arca.journal().search(Search(buyerId = "30-00000000-7")).documents.map { it.key })
        assertEquals(HealthLevel.OK, arca.health().level)
        assertContains(prometheusText(listOf(arca.health())), "state=\"authorized\"} 2\n")
    }
}
