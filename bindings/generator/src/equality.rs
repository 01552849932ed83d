//! Equality of documents. As in Rust, it ignores the field that tells a replay from a first issue.

use heck::ToLowerCamelCase;
use uniffi_meta::Metadata;

pub const RECORD: &str = "Document";
pub const UNCOMPARED_FIELD: &str = "replayed";

pub fn render_kotlin_members(metadata: &[Metadata]) -> String {
    let values = list_compared_fields(metadata).join(", ");
    format!(
        "
    private fun listComparedValues(): List<Any?> = listOf({values})
    override fun equals(other: Any?): Boolean = other is {RECORD} && listComparedValues() == other.listComparedValues()
    override fun hashCode(): Int = listComparedValues().hashCode()
"
    )
}

pub fn render_swift_members(metadata: &[Metadata]) -> String {
    let render_lines = |template: &str| -> String {
        list_compared_fields(metadata).iter().map(|name| template.replace("NAME", name)).collect()
    };
    let comparisons = render_lines("        if lhs.NAME != rhs.NAME { return false }\n");
    let hashes = render_lines("        hasher.combine(self.NAME)\n");
    format!(
        "
    public static func == (lhs: {RECORD}, rhs: {RECORD}) -> Bool {{
{comparisons}        return true
    }}

    public func hash(into hasher: inout Hasher) {{
{hashes}    }}
"
    )
}

/// The names as Kotlin and Swift spell them.
fn list_compared_fields(metadata: &[Metadata]) -> Vec<String> {
    let fields = metadata.iter().flat_map(|item| match item {
        Metadata::Record(record) if record.name == RECORD => &record.fields[..],
        _ => &[],
    });
    fields
        .filter(|field| field.name != UNCOMPARED_FIELD)
        .map(|field| field.name.to_lower_camel_case())
        .collect()
}
