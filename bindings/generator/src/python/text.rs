//! Fragments of Python source.

/// Indents by one level.
pub fn indent(source: &str) -> String {
    source.lines().map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect()
}

/// Returns an empty string for `None`.
pub fn render_docstring(text: Option<&str>) -> String {
    let Some(text) = text else { return String::new() };
    let text = text.trim().replace('\\', r"\\").replace('"', r#"\""#);
    let end = if text.contains('\n') { "\n" } else { "" };
    format!("\"\"\"{text}{end}\"\"\"\n")
}

/// Renders a class, with blank lines between its docstring and its members.
pub fn render_class(
    name: &str,
    base: &str,
    docstring: Option<&str>,
    members: impl IntoIterator<Item = String>,
) -> String {
    let body: Vec<_> = [render_docstring(docstring)].into_iter().chain(members).collect();
    format!("class {name}({base}):\n{}", indent(&body.join("\n")))
}

pub fn join_with_commas(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}
