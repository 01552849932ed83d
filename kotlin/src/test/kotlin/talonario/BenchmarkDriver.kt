package talonario

import tools.jackson.databind.JsonNode
import tools.jackson.databind.ObjectMapper
import java.io.File
import java.time.LocalDate
import kotlin.system.measureNanoTime

/** The Kotlin driver of `tests/benchmarks/run`. `docs/speed.md` describes its requests. */
fun main(arguments: Array<String>) {
    val json = ObjectMapper()
    val benchmarkIssuer = BenchmarkIssuer(arguments.single())
    for (order in generateSequence(::readlnOrNull).map(json::readTree)) {
        val call = order["call"].asString()
        val day = LocalDate.parse(order["day"].asString())
        val invoices = order["carts"].values().map { ArcaInvoice(1, false, it.values().map(::buildLine), date = day) }
        val sales = order["keys"].mapIndexed { index, key -> ArcaSale(key.asString(), invoices[index % invoices.size]) }
        var done = 0
        val wallMs = sales.chunked(order["per_call"].asInt()).map {
            measureNanoTime { done += benchmarkIssuer.runCall(call, it, day) } / 1e6
        }
        println(json.writeValueAsString(mapOf("wall_ms" to wallMs, "done" to done)))
    }
    benchmarkIssuer.client.close()
}

private fun buildLine(fields: JsonNode) = ArcaLine(
    fields["description"].asString(),
    fields["quantity"].asString().toBigDecimal(),
    fields["unit_price"].asString().toBigDecimal(),
    vat = fields["vat"].asString(),
)

private class BenchmarkIssuer(private val url: String) {
    val client = openClient(File("."), Timing())
    private val certificate = Certificate.fromFiles("sandbox.crt", "sandbox.key")
    private val arca = client.arca(buildArcaIssuer(url, certificate).copy(tenant = "shop"))

    fun runCall(name: String, sales: List<ArcaSale>, day: LocalDate): Int {
        val (key, invoice) = sales.first()
        return when (name) {
            "open" -> BenchmarkIssuer(url).client.use { 1 }
            "preview" -> sales.count { arca.preview(it.invoice).valid }
            "issue" -> if (arca.issue(key, invoice).deliverable) 1 else 0
            "bulk" -> arca.issueMany(sales).count { it.document?.deliverable == true }
            "record" -> arca.issueMany(sales, Wait(0)).count { it.document != null }
            "worker" -> sales.size - client.runUntilIdle().pending.toInt()
            "credit" -> if (arca.credit("$key-note", key).deliverable) 1 else 0
            "render" -> if (arca.render(key, Format.PDF).isNotEmpty()) 1 else 0
            "search" -> arca.journal().search(Search(firstDay = day, state = DocumentState.AUTHORIZED)).documents.size
            "export" -> arca.exportCsv(day, day, "$key.csv").toInt()
            else -> error("unknown call $name")
        }
    }
}
