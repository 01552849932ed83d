package talonario

/** The base of every [TalonarioException]: its findings, and a message built from them. */
sealed class FindingsException : Exception() {
    /** The causes, each with a stable code and text in English and Spanish. */
    abstract val findings: List<Finding>

    override val message: String
        get() = findings.joinToString("; ") { "${it.field}: ${it.english} [${it.code}]".removePrefix(": ") }
}
