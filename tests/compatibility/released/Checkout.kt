import talonario.ArcaInvoice
import talonario.ArcaIssuer
import talonario.ArcaLine
import talonario.FiscalEnvironment
import talonario.Keyring
import talonario.Sandbox
import talonario.Talonario
import talonario.VatStatus
import talonario.withWait
import java.math.BigDecimal
import kotlin.io.path.createTempDirectory

/** A checkout against the built-in sandbox: show the total, charge, and get the CAE. */
suspend fun main() {
    val folder = createTempDirectory().toFile()
    Sandbox.start().use { sandbox ->
        Talonario.open("sqlite:$folder/pos.db", Keyring.fromFileOrNew("$folder/keyring")).use { book ->
            val shop = book.arca(
                ArcaIssuer(
                    taxId = "20-11111111-2",
                    name = "Almacén Ejemplo",
                    address = "Calle Ejemplo 123",
                    vatStatus = VatStatus.REGISTERED,
                    certificate = sandbox.certificate("20-11111111-2"),
                    environment = FiscalEnvironment.SANDBOX,
                    baseUrl = sandbox.url(),
                ),
            )
            val cart = ArcaInvoice(
                pointOfSale = 1,
                pricesIncludeTax = true,
                lines = listOf(ArcaLine("Café", BigDecimal("2"), BigDecimal("2500.00"), vat = "21")),
            )
            println("To pay: ${shop.preview(cart).totals?.total}")

            val document = withWait { shop.issue("sale-1042", cart, it) }
            if (document.deliverable) {
                println("Invoice ${document.number}, CAE ${document.authorizationCode}")
            } else {
                println("${document.state}: ${document.findings.map { it.english }}")
            }
        }
    }
    folder.deleteRecursively()
}
