//! Checks that each top-level module imports only from lower layers.

use std::fs;
use std::path::{Path, PathBuf};

/// From highest to lowest. Modules in the same layer do not import each other.
const LAYERS: [&[&str]; 10] = [
    &["api"],
    &["diagnostics"],
    &["arca", "sunat"],
    &["render", "report"],
    &["journal"],
    &["store"],
    &["net"],
    &["crypto"],
    &["runtime", "encoding"],
    &["model"],
];
/// The only paths that may import `store`.
const STORE_IMPORTERS: [&str; 4] = ["journal", "arca/auth", "api/database.rs", "api/client.rs"];

fn find_layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|modules| modules.contains(&module))
}

/// Root re-exports and `crate::{...}` groups are not allowed, because they hide the layer.
fn is_import_allowed(file: &Path, imported: &str) -> bool {
    let importer = file.iter().next().unwrap().to_str().unwrap();
    match imported {
        _ if imported == importer || imported == "test_support" => true,
        "store" => STORE_IMPORTERS.iter().any(|prefix| file.starts_with(prefix)),
        _ => find_layer(imported) > find_layer(importer),
    }
}

fn list_files(path: PathBuf) -> Vec<PathBuf> {
    if path.is_file() {
        return vec![path];
    }
    fs::read_dir(path).unwrap().flat_map(|entry| list_files(entry.unwrap().path())).collect()
}

#[test]
fn imports_in_each_module_follow_layer_order() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut violations = Vec::new();
    for path in LAYERS.concat().into_iter().flat_map(|module| list_files(root.join(module))) {
        let file = path.strip_prefix(&root).unwrap();
        let source = fs::read_to_string(&path).unwrap();
        let code_lines = source.lines().filter(|line| !line.trim_start().starts_with("//"));
        for import in code_lines.flat_map(|line| line.split("crate::").skip(1)) {
            let imported = import.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            if !is_import_allowed(file, imported) {
                violations.push(format!("{}: crate::{import}", file.display()));
            }
        }
    }
    assert!(violations.is_empty(), "imports against the layer order:\n{}", violations.join("\n"));
}

#[test]
fn is_import_allowed_with_upward_sibling_or_store_import_returns_false() {
    for imported in ["api", "sunat", "store", "Document"] {
        assert!(!is_import_allowed(Path::new("arca/issuer.rs"), imported), "{imported}");
    }
    assert!(is_import_allowed(Path::new("arca/issuer.rs"), "journal"));
    assert!(is_import_allowed(Path::new("arca/auth/wsaa.rs"), "store"));
}
