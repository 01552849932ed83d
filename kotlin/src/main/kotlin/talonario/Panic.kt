package talonario

/** A panic may follow a commit, so the caller must repeat the call with the same key. */
internal fun buildPanicException(message: String): TalonarioException {
    val english = "the library panicked: $message"
    val spanish = "la biblioteca falló: $message"
    return TalonarioException.TryAgain(listOf(Finding("panic", Severity.ERROR, "", english, spanish)))
}
