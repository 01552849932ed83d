//! Classes and functions. Each call has a definition, and a binding to its C function.

use uniffi_meta::{FnMetadata, FnParamMetadata, ObjectMetadata, PassBy, Type};

use super::api::{Api, Call};
use super::manifest::{CallEntry, IoClass, Manifest};
use super::text::{self, indent, join_with_commas, render_docstring};
use super::types::{
    get_codec_name, render_annotation, render_codec, render_codec_declaration, render_default,
};

/// A call with its manifest entry.
pub struct DeclaredCall<'a> {
    pub call: Call<'a>,
    pub entry: CallEntry,
}

pub fn render_object(
    api: &Api,
    manifest: &Manifest,
    object: &ObjectMetadata,
    calls: &[DeclaredCall],
) -> String {
    let name = &object.name;
    let methods: Vec<_> = calls.iter().filter(|declared| declared.call.class == name).collect();
    let mut members = vec!["__slots__ = ()\n".to_owned()];
    members.extend(methods.iter().map(|method| method.render_definition(api)));
    if let Some(exit_method) = manifest.context_managers.get(name) {
        members.push("def __enter__(self) -> Self:\n    return self\n".into());
        members.push(format!("def __exit__(self, *_: object) -> None:\n    self.{exit_method}()\n"));
    }
    let mut class = text::render_class(name, "_bases.Handle", object.docstring.as_deref(), members);
    // A method named `list` shadows the built-in type in the annotations of its class.
    if methods.iter().any(|method| method.call.name == "list") {
        class = class.replace(" list[", " builtins.list[");
    }
    let (clone, free) = (object.clone_ffi_symbol_name(), object.free_ffi_symbol_name());
    let codec = format!("_codecs.Object({name}, {clone:?}, {free:?})");
    format!("{class}\n\n{}", render_codec_declaration(name, &codec))
}

impl DeclaredCall<'_> {
    pub fn render_definition(&self, api: &Api) -> String {
        let call = &self.call;
        let (header, receiver) = match (call.class, call.name, call.takes_self) {
            (_, name, true) => (format!("def {name}"), Some("self")),
            ("", name, _) => (format!("def {name}"), None),
            (_, "new", _) => ("def __new__".into(), Some("cls")),
            (_, name, _) => (format!("@staticmethod\ndef {name}"), None),
        };
        let parameters = call.parameters.iter().map(|parameter @ FnParamMetadata { name, ty, .. }| {
            let mut annotation = render_annotation(api, ty, true);
            if self.render_path_codec(parameter).is_some() {
                annotation = annotation.replacen("str", "os.PathLike[str] | str", 1);
            }
            let default = parameter.default.as_ref().map(|value| format!(" = {}", render_default(value, ty)));
            format!("{name}: {annotation}{}", default.unwrap_or_default())
        });
        let parameters = join_with_commas(receiver.map(str::to_owned).into_iter().chain(parameters));
        let body = indent(&(render_docstring(call.docstring) + &self.render_body()));
        format!("{header}({parameters}) -> {}:\n{body}", self.render_result_annotation(api))
    }

    fn render_body(&self) -> String {
        let Self { call, entry } = self;
        let names = call.parameters.iter().map(|parameter| parameter.name.clone());
        let arguments = join_with_commas(call.takes_self.then(|| "self".to_owned()).into_iter().chain(names));
        let id = call.get_id();
        if call.takes_callback() {
            return format!("return _callbacks.{id}({arguments})");
        }
        let mut body = String::new();
        if let Some(parameter) = &entry.database_url {
            body += &format!("_interrupts.register_database({parameter})\n");
        }
        if matches!(entry.io, IoClass::Network | IoClass::Background) {
            body += "_callbacks.forward_logs()\n";
        }
        let runner = match entry.io {
            IoClass::Local | IoClass::Background => return format!("{body}return _{id}({arguments})"),
            IoClass::Database => "call_database",
            IoClass::Network if call.takes_wait() => "call_cancellable",
            IoClass::Network => "call_interruptible",
        };
        format!("{body}return _interrupts.{runner}(_{id}, {arguments})")
    }

    pub fn render_binding(&self, api: &Api) -> String {
        let call = &self.call;
        let json_variant = api.find_json_variant(call);
        let select_codec = |ty: &Type, json_variant_type: Option<&Type>| match json_variant_type {
            Some(Type::String) if *ty != Type::String => format!("_codecs.Json({})", render_codec(ty)),
            _ => render_codec(ty),
        };
        let parameters = call.parameters.iter().map(|parameter @ FnParamMetadata { name, ty, .. }| {
            assert!(*ty != Type::Bytes || parameter.pass_by == PassBy::Value, "{name} must be a Vec<u8>");
            let json_parameter =
                json_variant.and_then(|variant| variant.inputs.iter().find(|input| input.name == *name));
            let codec = self.render_path_codec(parameter);
            let codec = codec.unwrap_or_else(|| select_codec(ty, json_parameter.map(|input| &input.ty)));
            format!("{name:?}: {codec}")
        });
        let receiver = call.takes_self.then(|| format!("\"self\": {}", get_codec_name(call.class)));
        let parameters = join_with_commas(receiver.into_iter().chain(parameters));
        let json_result = json_variant.and_then(|variant| variant.return_type.as_ref());
        let result =
            call.result.as_ref().map_or("_codecs.NOTHING".into(), |ty| select_codec(ty, json_result));
        let symbol = json_variant.map_or_else(|| call.symbol.clone(), FnMetadata::ffi_symbol_name);
        let (id, annotation) = (call.get_id(), self.render_result_annotation(api));
        format!(
            "_{id}: _Function[{annotation}] = _Function({symbol:?}, {{{parameters}}}, {result}, _ERROR)\n"
        )
    }

    /// Returns the codec of a parameter that the manifest declares as a path or as a database URL.
    fn render_path_codec(&self, FnParamMetadata { name, ty, .. }: &FnParamMetadata) -> Option<String> {
        let codec = if self.entry.database_url.as_ref() == Some(name) {
            "DATABASE"
        } else {
            self.entry.paths.contains(name).then_some("PATH")?
        };
        Some(render_codec(ty).replace("TEXT", codec))
    }

    fn render_result_annotation(&self, api: &Api) -> String {
        self.call.result.as_ref().map_or("None".into(), |ty| render_annotation(api, ty, false))
    }
}
