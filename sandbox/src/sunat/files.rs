//! Parses uploaded ZIP files and builds CDRs.

use std::io::{Cursor, Read, Write};

use base64::prelude::*;
use jiff::Timestamp;
use roxmltree::{Document, Node};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{ReturnCode, decode_base64, get_peru_date, require};
use crate::xml::{self, Writer};

const MAX_XML_BYTES: u64 = 16 << 20;
const UBL: &str = "urn:oasis:names:specification:ubl:schema:xsd";

/// An unzipped document and the parts of its file name.
pub(super) struct UploadedFile {
    pub ruc: String,
    /// The rest of its name, such as `01`, `F001` and 7, or `RC`, `20270104` and 1.
    pub kind: String,
    pub series: String,
    pub number: i64,
    xml: String,
}

pub(super) fn unzip_upload(file_name: &str, content: &str) -> Result<UploadedFile, ReturnCode> {
    let build_error = |code, text: &str| ReturnCode(code, text.to_owned());
    let name = file_name.strip_suffix(".zip").or(file_name.strip_suffix(".ZIP")).unwrap_or_default();
    let [ruc, kind, series, number] = name.split('-').collect::<Vec<_>>()[..] else {
        return Err(build_error(151, "El nombre del ZIP es incorrecto"));
    };
    let number = number.parse().ok().filter(|number| (1..100_000_000).contains(number) && ruc.len() == 11);
    let number = number.ok_or(build_error(151, "El nombre del ZIP es incorrecto"))?;
    let archive = decode_base64(content).and_then(|bytes| ZipArchive::new(Cursor::new(bytes)).ok());
    let mut archive = archive.ok_or(build_error(156, "El ZIP está dañado"))?;
    require(archive.len() == 1, 158, "El ZIP debe tener un solo archivo")?;
    let entry = archive
        .by_name(&format!("{name}.xml"))
        .map_err(|_| build_error(161, "El XML no se llama como el ZIP"))?;
    let mut xml = String::new();
    entry.take(MAX_XML_BYTES).read_to_string(&mut xml).map_err(|_| build_error(306, "El XML no es UTF-8"))?;
    Ok(UploadedFile { ruc: ruc.to_owned(), kind: kind.to_owned(), series: series.to_owned(), number, xml })
}

impl UploadedFile {
    pub fn parse(&self) -> Result<Document<'_>, ReturnCode> {
        xml::parse_document(&self.xml).ok_or(ReturnCode(306, "No se puede leer el XML".to_owned()))
    }

    pub fn name(&self) -> String {
        format!("{}-{}-{}-{}", self.ruc, self.kind, self.series, self.number)
    }
}

/// The elements at a path of local names.
pub(super) fn find_all<'a>(node: Node<'a, 'a>, path: &str) -> Vec<Node<'a, 'a>> {
    path.split('/').fold(vec![node], |nodes, name| {
        nodes.iter().flat_map(Node::children).filter(|child| child.tag_name().name() == name).collect()
    })
}

pub(super) fn find_text<'a>(node: Node<'a, 'a>, path: &str) -> &'a str {
    find_all(node, path).first().and_then(Node::text).unwrap_or_default().trim()
}

/// A zipped CDR in Base64. It is unsigned, and names the sandbox as its sender.
pub(super) fn build_cdr(
    now: Timestamp,
    name: &str,
    reference: &str,
    buyer: &str,
    rejection: Option<&ReturnCode>,
) -> String {
    let namespaces = [
        ("xmlns:ar", &*format!("{UBL}:ApplicationResponse-2")),
        ("xmlns:cac", &format!("{UBL}:CommonAggregateComponents-2")),
        ("xmlns:cbc", &format!("{UBL}:CommonBasicComponents-2")),
    ];
    let accepted = ReturnCode(0, format!("{reference} ha sido aceptado"));
    let ReturnCode(code, description) = rejection.unwrap_or(&accepted);
    let content = Writer::build_document(|xml| {
        xml.write_element_with_attributes("ar:ApplicationResponse", &namespaces, |xml| {
            xml.write_text("cbc:ID", &format!("SANDBOX-{}", now.as_millisecond()));
            xml.write_value("cbc:IssueDate", get_peru_date(now));
            xml.write_text("cbc:Note", "9900 - Talonario Sandbox: sin valor fiscal");
            xml.write_element("cac:SenderParty", |xml| {
                xml.write_element("cac:PartyName", |xml| xml.write_text("cbc:Name", "Talonario Sandbox"));
            });
            xml.write_element("cac:DocumentResponse", |xml| {
                xml.write_element("cac:Response", |xml| {
                    xml.write_text("cbc:ReferenceID", reference);
                    xml.write_value("cbc:ResponseCode", code);
                    xml.write_text("cbc:Description", description);
                });
                xml.write_element("cac:RecipientParty", |xml| {
                    xml.write_element("cac:PartyIdentification", |xml| xml.write_text("cbc:ID", buyer));
                });
            });
        });
    });
    let build_zip = || -> zip::result::ZipResult<_> {
        let options = SimpleFileOptions::DEFAULT.compression_level(Some(1));
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        archive.add_directory("dummy/", SimpleFileOptions::DEFAULT)?;
        archive.start_file(format!("R-{name}.xml"), options)?;
        archive.write_all(content.as_bytes())?;
        archive.finish()
    };
    BASE64_STANDARD.encode(build_zip().expect("writing to memory cannot fail").into_inner())
}
