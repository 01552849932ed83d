//! `talonario doctor`.

use std::io::Write;

use clap::Args;
use talonario::internal::check_style;
use talonario::{ArcaService, Check, CheckResult, CheckTopic, Diagnosis, Doctor, Finding, Severity};

use crate::config::{Config, IssuerConfig};
use crate::issuer::build_authority_error;
use crate::{CommandResult, Result, output};

#[derive(Args)]
pub struct DoctorArgs {
    /// ARCA: the points of sale that will be used; by default any is accepted
    #[arg(long = "point-of-sale", value_name = "N", value_delimiter = ',')]
    points_of_sale: Vec<i32>,
    /// ARCA: wsfe, wsfex or wsmtxca; by default wsfe
    #[arg(long)]
    service: Option<ArcaService>,
    /// SUNAT: the series that will be used
    #[arg(long, value_delimiter = ',')]
    series: Vec<String>,
    /// En castellano
    #[arg(long, alias = "es")]
    spanish: bool,
    /// As JSON, in both languages
    #[arg(long)]
    json: bool,
}

pub fn run(
    load_config: impl Fn() -> Result<Config>,
    arguments: &DoctorArgs,
    out: &mut impl Write,
) -> CommandResult {
    let diagnosis =
        load_config().and_then(|config| run_checks(&config, arguments)).unwrap_or_else(diagnose_config_error);
    let lines = diagnosis.checks.iter().flat_map(|check| format_check(check, arguments.spanish));
    output::print_record(out, arguments.json, &diagnosis, lines)?;
    Ok(diagnosis.ready)
}

fn run_checks(
    config: &Config,
    DoctorArgs { points_of_sale, service, series, .. }: &DoctorArgs,
) -> Result<Diagnosis> {
    let doctor =
        Doctor::new(&config.resolve_database_url()?, &config.load_keyring()?, Some(config.build_options()))
            .with_tenants(config.tenants.clone(), config.get_issuer_name()?);
    check_style(config.load_print_style(None, None)?)?;
    match config.load_issuer_config()? {
        IssuerConfig::Arca(_) if !series.is_empty() => Err(build_authority_error("--series", "sunat")),
        IssuerConfig::Sunat(_) if !points_of_sale.is_empty() || service.is_some() => {
            Err(build_authority_error("--point-of-sale or --service", "arca"))
        }
        IssuerConfig::Arca(issuer) => Ok(doctor.examine_arca(issuer, Some(points_of_sale.clone()), *service)),
        IssuerConfig::Sunat(issuer) => Ok(doctor.examine_sunat(issuer, Some(series.clone()))),
    }
}

fn diagnose_config_error(error: crate::Error) -> Diagnosis {
    match error.downcast_ref::<talonario::Error>() {
        Some(error) => Diagnosis::from_setup_findings(error.findings()),
        None => Diagnosis::from_setup_findings(&[Finding {
            code: "settings".to_owned(),
            severity: Severity::Error,
            field: String::new(),
            english: error.to_string(),
            spanish: format!("corrija la configuración: {error}"),
        }]),
    }
}

fn format_check(check: &Check, spanish: bool) -> impl Iterator<Item = String> {
    let (result, topic) =
        if spanish { translate_check(check) } else { (check.result.as_str(), check.topic.as_str()) };
    let steps = check
        .steps
        .iter()
        .map(move |step| format!("    -> {}", if spanish { &step.spanish } else { &step.english }));
    [format!("{result:<8} {topic}")]
        .into_iter()
        .chain(output::format_findings(&check.findings, spanish))
        .chain(steps)
}

fn translate_check(check: &Check) -> (&'static str, &'static str) {
    let result = match check.result {
        CheckResult::Passed => "bien",
        CheckResult::Warning => "aviso",
        CheckResult::Failed => "falla",
        CheckResult::Skipped => "omitido",
    };
    let topic = match check.topic {
        CheckTopic::Settings => "configuración",
        CheckTopic::Certificate => "certificado y clave",
        CheckTopic::Expiry => "vigencia",
        CheckTopic::Environment => "ambiente",
        CheckTopic::Clock => "reloj",
        CheckTopic::Database => "base de datos",
        CheckTopic::Tls => "conexión y TLS",
        CheckTopic::Login => "login",
        CheckTopic::Delegation => "delegación",
        CheckTopic::PointsOfSale => "puntos de venta o series",
    };
    (result, topic)
}
