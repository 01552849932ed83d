package talonario

import java.io.File
import kotlin.system.exitProcess

/** The issuer process of `tests/integration/cross_language/README.md`. */
fun main(arguments: Array<String>) {
    val (directory, url, name, count, timeoutMs) = arguments
    setLogger(Recorder(), LogLevel.DEBUG)
    val client = openClient(File(directory))
    val arca = client.arca(buildArcaIssuer(url, Certificate.fromFiles("$directory/certificate.pem")))
    arca.journal().subscribe(Recorder())
    client.startWorker()
    println("ready")
    readlnOrNull()
    for (key in (1..count.toInt()).flatMap { listOf("$name-$it", "shared-$it") }) {
        val document = arca.issue(key, sampleInvoice, Wait(timeoutMs.toLong()))
        println("$key ${document.number} ${document.authorizationCode}")
    }
    exitProcess(0)
}
