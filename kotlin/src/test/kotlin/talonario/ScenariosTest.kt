package talonario

import com.fasterxml.jackson.annotation.JsonFormat
import org.junit.jupiter.api.DynamicTest.dynamicTest
import org.junit.jupiter.api.TestFactory
import org.junit.jupiter.api.io.TempDir
import tools.jackson.databind.JsonNode
import tools.jackson.databind.MapperFeature
import tools.jackson.databind.PropertyNamingStrategies
import tools.jackson.databind.cfg.EnumFeature
import tools.jackson.module.kotlin.convertValue
import tools.jackson.module.kotlin.jacksonMapperBuilder
import java.io.File
import java.math.BigDecimal
import kotlin.test.assertTrue

/** Runs the scenarios that all languages share. Their format is in `tests/scenarios/README.md`. */
class ScenariosTest {
    private val snakeCase = PropertyNamingStrategies.SnakeCaseStrategy()
    private val json = jacksonMapperBuilder()
        .propertyNamingStrategy(snakeCase)
        .enable(MapperFeature.ACCEPT_CASE_INSENSITIVE_ENUMS)
        .enable(EnumFeature.WRITE_ENUMS_TO_LOWERCASE)
        .withConfigOverride(BigDecimal::class.java) { it.format = JsonFormat.Value.forShape(JsonFormat.Shape.STRING) }
        .build()

    @TestFactory
    fun scenarios(@TempDir directory: File) = File("../tests/scenarios").listFiles()!!
        .filter { it.extension == "json" }
        .map { dynamicTest(it.name) { runScenario(json.readTree(it), directory.resolve(it.name).apply { mkdir() }) } }

    private fun runScenario(scenario: JsonNode, directory: File) = Sandbox.start().use { sandbox ->
        openClient(directory, Timing(backoffBaseMs = 20, backoffMaxMs = 100, breakerCooldownMs = 100)).use { client ->
            val isSunat = scenario["authority"]?.stringValue(null) == "sunat"
            val sunat = client.sunat(sandbox.buildSunatIssuer())
            val issuer = sandbox.buildArcaIssuer(scenario.read<VatStatus?>("vat_status") ?: VatStatus.REGISTERED)
            val arca = client.arca(issuer.copy(contingencyPointOfSale = scenario.read("contingency_point_of_sale")))
            for (step in scenario["steps"]) {
                val (outcome, result) = try {
                    val isControl = step["call"].stringValue(null) == "control"
                    "expect" to when {
                        isSunat && !isControl -> runCall(step, sunat)
                        else -> runCall(step, sandbox, client, arca)
                    }
                } catch (error: TalonarioException) {
                    val kind = snakeCase.nameForField(null, null, error.javaClass.simpleName)
                    "error" to mapOf("kind" to kind, "findings" to error.findings)
                }
                val actual = json.valueToTree<JsonNode>(result)
                assertTrue(step.has(outcome) && matches(step[outcome], actual), "$step gave $actual")
            }
        }
    }

    private fun runCall(step: JsonNode, sandbox: Sandbox, client: Talonario, arca: Arca): Any? = with(step) {
        when (val call = read<String>("call")) {
            "preview" -> arca.preview(read("invoice"))
            "issue" -> arca.issue(read("key"), read("invoice"))
            "revise" -> arca.revise(read("key"), read("invoice"))
            "issue_many" -> arca.issueMany(read("sales"))
            "credit" -> arca.credit(read("key"), read("original_key"), read("credit"))
            "withdraw" -> arca.withdraw(read("key"), read("who"), read("why"))
            "taxpayer" -> arca.taxpayer(read("tax_id"))
            "last_number" -> arca.queries().lastNumber(read("point_of_sale"), read("voucher_type"))
            "render" -> containsExpectedText(arca.render(read("key"), readFormat(), read("style")))
            "invoice" -> arca.invoice(read("key"))
            "get" -> arca.journal().get(read("key"))
            "run_until_idle" -> client.runUntilIdle(Wait(step["wait"].read("timeout_ms")))
            "control" -> json.readTree(sandbox.control(step["command"].toString()))
            else -> error("$call is not a call")
        }
    }

    private fun runCall(step: JsonNode, sunat: Sunat): Any? = with(step) {
        when (val call = read<String>("call")) {
            "preview" -> sunat.preview(read("invoice"))
            "issue" -> sunat.issue(read("key"), read("invoice"))
            "revise" -> sunat.revise(read("key"), read("invoice"))
            "issue_many" -> sunat.issueMany(read("sales"))
            "credit" -> sunat.credit(read("key"), read("original_key"), read("credit"))
            "void_document" -> sunat.voidDocument(read("key"), read("who"), read("reason"))
            "flush" -> sunat.flush()
            "open_series" -> sunat.openSeries(read("series"), read("kind"), read("next_number"))
            "render" -> containsExpectedText(sunat.render(read("key"), readFormat(), read("style")))
            "xml" -> sunat.xml(read("key"))
            "get" -> sunat.journal().get(read("key"))
            else -> error("$call is not a call")
        }
    }

    private fun JsonNode.readFormat(): Format {
        val letters = read<String>("format").filter(Char::isLetterOrDigit).uppercase()
        return Format.values().first { it.name.filter(Char::isLetterOrDigit) == letters }
    }

    private fun JsonNode.containsExpectedText(bytes: ByteArray) = read<String>("seek") in bytes.decodeToString()

    private inline fun <reified T> JsonNode.read(name: String): T = json.convertValue<T>(get(name) ?: json.nullNode())

    private fun matches(expected: JsonNode, actual: JsonNode?): Boolean = when {
        actual == null || actual.isNull -> expected.isNull

        expected.isObject -> actual.isObject && expected.properties().all { matches(it.value, actual[it.key]) }

        expected.isArray ->
            actual.isArray && expected.size() == actual.size() && expected.zip(actual, ::matches).all { it }

        else -> expected.stringValue(null) == "*" || expected.toString() == actual.toString()
    }
}
