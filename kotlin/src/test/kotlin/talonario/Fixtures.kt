package talonario

import tools.jackson.databind.JsonNode
import tools.jackson.databind.ObjectMapper
import java.io.File
import java.math.BigDecimal

const val TAX_ID = "20111111112"

val sampleInvoice = ArcaInvoice(
    pointOfSale = 1,
    pricesIncludeTax = true,
    lines = listOf(ArcaLine("Café", BigDecimal("2"), BigDecimal("2500.00"), vat = "21")),
)

fun openClient(directory: File, timing: Timing = Timing(leaseMs = 1000)) =
    Talonario.open("sqlite:$directory/journal.db", Keyring.fromFileOrNew("$directory/keyring"), Options(timing))

fun buildArcaIssuer(url: String, certificate: Certificate, vatStatus: VatStatus = VatStatus.REGISTERED) =
    ArcaIssuer(TAX_ID, "Almacén", "Calle 1", vatStatus, certificate, FiscalEnvironment.SANDBOX, baseUrl = url)

fun Sandbox.buildArcaIssuer(vatStatus: VatStatus = VatStatus.REGISTERED) =
    buildArcaIssuer(url(), certificate(TAX_ID), vatStatus)

fun Sandbox.buildSunatIssuer(password: String = "MODDATOS") = SunatIssuer(
    "20000000001",
    "Ferretería",
    "Av. 1",
    certificate("20000000001"),
    SunatCredentials("MODDATOS", password),
    FiscalEnvironment.SANDBOX,
    baseUrl = url(),
)

fun Sandbox.sendCommand(name: String, vararg fields: Pair<String, Any>): JsonNode = with(ObjectMapper()) {
    readTree(control(writeValueAsString(mapOf("command" to name, *fields)))).required("ok")
}
