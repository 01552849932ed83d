//! The coded messages of errors, observations and events.

use serde::{Deserialize, Serialize};

use crate::xml::Writer;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Notice {
    pub code: i32,
    pub message: String,
}

impl Notice {
    pub fn new(code: i32, message: &str) -> Self {
        Self { code, message: message.to_owned() }
    }

    /// Builds a notice with the default message for `code`.
    pub fn from_code(code: i32) -> Self {
        let message = match code {
            500 => "Error interno de aplicación",
            501 => "Error interno de base de datos",
            502 => "Error interno de base de datos - Autorizador CAE / Régimen CAEA – Transacción Activa",
            600 => "ValidacionDeToken: No validaron las fechas del token GenTime, ExpTime, NowUTC",
            601 => "CUIT representada no incluida en token",
            602 => "No existen datos en nuestros registros para los parametros ingresados.",
            9900 => "Comprobante de prueba de Talonario Sandbox, sin valor fiscal.",
            10016 => {
                "El numero o fecha del comprobante no se corresponde con el proximo a autorizar. \
                 Consultar metodo FECompUltimoAutorizado."
            }
            10202 => "Campo CbteNro no lo ingreso o supera el tamaño permitido de 8 caracteres numericos.",
            10217 => {
                "El credito fiscal discriminado en el presente comprobante solo podra ser computado a efectos \
                 del Procedimiento permanente de transicion al Regimen General."
            }
            _ => "Error simulado por Talonario Sandbox",
        };
        Self::new(code, message)
    }

    /// Fails with `code` and `message` unless `condition` is true.
    pub fn require(condition: bool, code: i32, message: &str) -> Result<(), Self> {
        if condition { Ok(()) } else { Err(Self::new(code, message)) }
    }

    /// Returns a copy with its code translated through `pairs`, or `None` if the code is not listed.
    pub fn map_code(&self, pairs: &[(i32, i32)]) -> Option<Self> {
        pairs.iter().find(|pair| pair.0 == self.code).map(|pair| Self::new(pair.1, &self.message))
    }

    pub fn write(&self, [code, message]: [&str; 2], xml: &mut Writer) {
        xml.write_value(code, self.code);
        xml.write_text(message, &self.message);
    }
}

/// The rules that a voucher violates, without duplicate codes.
#[derive(Default)]
pub(super) struct Violations(pub Vec<Notice>);

impl Violations {
    /// Returns `Err` with the violations if there are any, and `Ok` with `warnings` otherwise.
    pub fn into_result(self, warnings: impl FnOnce() -> Vec<Notice>) -> Result<Vec<Notice>, Vec<Notice>> {
        if self.0.is_empty() { Ok(warnings()) } else { Err(self.0) }
    }

    pub fn add_if(&mut self, is_violated: bool, code: i32, message: &str) {
        if is_violated && self.0.iter().all(|violation| violation.code != code) {
            self.0.push(Notice::new(code, message));
        }
    }
}
