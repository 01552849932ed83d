use uniffi_meta::{FieldMetadata, FnParamMetadata, Metadata, MethodMetadata, ObjectImpl, ObjectMetadata};
use uniffi_meta::{RecordMetadata, Type};

use super::render_module;

const MANIFEST: &str = r#"
    secret_fields = ["Login.password"]
    context_managers = { Client = "close" }
    [classes.Client]
    close = "local"
    upload = { io = "network", paths = ["source"] }
"#;

fn build_method(name: &str, parameter_names: &[&str]) -> Metadata {
    Metadata::Method(MethodMetadata {
        module_path: "library".into(),
        self_name: "Client".into(),
        name: name.into(),
        orig_name: None,
        is_async: false,
        takes_self_by_arc: false,
        inputs: parameter_names.iter().map(|name| FnParamMetadata::simple(name, Type::String)).collect(),
        return_type: None,
        throws: None,
        checksum: None,
        docstring: None,
    })
}

fn render(manifest: &str) -> Result<String, String> {
    let client = ObjectMetadata {
        module_path: "library".into(),
        name: "Client".into(),
        orig_name: None,
        imp: ObjectImpl::Struct,
        remote: false,
        docstring: None,
    };
    let password = FieldMetadata {
        name: "password".into(),
        orig_name: None,
        ty: Type::String,
        default: None,
        docstring: None,
    };
    let login = RecordMetadata {
        module_path: "library".into(),
        name: "Login".into(),
        orig_name: None,
        fields: vec![password],
        remote: false,
        docstring: None,
    };
    let methods = [build_method("close", &[]), build_method("upload", &["source", "path"])];
    let metadata = [Metadata::Object(client), Metadata::Record(login)].into_iter().chain(methods).collect();
    render_module(metadata, manifest).map_err(|error| format!("{error:#}"))
}

#[test]
fn render_module_follows_manifest_and_not_names() {
    let module = render(MANIFEST).unwrap();
    for expected in [
        "def upload(self, source: os.PathLike[str] | str, path: str) -> None:",
        "return _interrupts.call_interruptible(_client_upload, self, source, path)",
        "return _client_close(self)",
        "def __exit__(self, *_: object) -> None:\n        self.close()",
        "_secret_fields = [\"password\"]",
    ] {
        assert!(module.contains(expected), "{expected} is not in {module}");
    }
}

#[test]
fn render_module_with_mismatched_manifest_names_the_item() {
    for (original, replacement, expected) in [
        ("close = \"local\"", "", "Client.close is exported but not declared"),
        (
            "[classes.Client]",
            "[classes.Client]\nstop = \"local\"",
            "Client.stop is declared but not exported",
        ),
        ("Client = \"close\"", "Client = \"exit\"", "Client.exit is declared but not exported"),
        ("[\"source\"]", "[\"target\"]", "Client.upload has no string parameter `target`"),
        ("\"Login.password\"", "", "Login.password is named like a secret"),
        ("Login.password", "Login.pin", "Login.pin is declared but not exported"),
        ("\"local\"", "\"slow\"", "close = \"slow\""),
    ] {
        let error = render(&MANIFEST.replace(original, replacement)).unwrap_err();
        assert!(error.contains(expected), "{expected} is not in {error}");
    }
}
