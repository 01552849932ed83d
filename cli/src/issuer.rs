//! A common interface over ARCA and SUNAT issuers.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use talonario::{Arca, ArcaSale, Batch, Document, Result, Sunat, SunatSale, Wait};

#[allow(clippy::large_enum_variant, reason = "only one value exists per issuer")]
pub enum AnyIssuer {
    Arca(Arca),
    Sunat(Sunat),
}

impl AnyIssuer {
    /// Fails unless the issuer's authority is SUNAT.
    pub fn into_sunat(self) -> crate::Result<Sunat> {
        match self {
            Self::Sunat(sunat) => Ok(sunat),
            Self::Arca(_) => Err(build_authority_error("this command", "sunat")),
        }
    }

    /// Fails unless the issuer's authority is ARCA.
    pub fn into_arca(self) -> crate::Result<Arca> {
        match self {
            Self::Arca(arca) => Ok(arca),
            Self::Sunat(_) => Err(build_authority_error("this command", "arca")),
        }
    }
}

/// The error for a command or flag that the issuer's authority does not support.
pub fn build_authority_error(subject: &str, required_authority: &str) -> crate::Error {
    format!("{subject} requires an issuer whose authority is {required_authority:?}").into()
}

/// The issuing methods of both authorities. SUNAT ignores `wait`: its documents are deliverable once recorded.
pub trait InvoiceIssuer {
    type Sale: DeserializeOwned + Send + 'static;

    fn create_batch(&self, wait: Option<Wait>) -> Batch;
    fn add_sales(&self, batch: &mut Batch, sales: Vec<Self::Sale>) -> Result<()>;
    fn revise_sale(&self, sale: Self::Sale, wait: Option<Wait>) -> Result<Document>;
    fn preview_sale(&self, sale: Self::Sale) -> Result<Value>;
}

impl InvoiceIssuer for Arca {
    type Sale = ArcaSale;

    fn create_batch(&self, wait: Option<Wait>) -> Batch {
        self.batch(wait)
    }

    fn add_sales(&self, batch: &mut Batch, sales: Vec<ArcaSale>) -> Result<()> {
        self.add(batch, sales)
    }

    fn revise_sale(&self, sale: ArcaSale, wait: Option<Wait>) -> Result<Document> {
        self.revise(&sale.key, sale.invoice, wait)
    }

    fn preview_sale(&self, sale: ArcaSale) -> Result<Value> {
        Ok(json!(self.preview(sale.invoice)?))
    }
}

impl InvoiceIssuer for Sunat {
    type Sale = SunatSale;

    fn create_batch(&self, _: Option<Wait>) -> Batch {
        self.batch()
    }

    fn add_sales(&self, batch: &mut Batch, sales: Vec<SunatSale>) -> Result<()> {
        self.add(batch, sales)
    }

    fn revise_sale(&self, sale: SunatSale, _: Option<Wait>) -> Result<Document> {
        self.revise(&sale.key, sale.invoice)
    }

    fn preview_sale(&self, sale: SunatSale) -> Result<Value> {
        Ok(json!(self.preview(sale.invoice)?))
    }
}
