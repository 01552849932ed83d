//! The two groups of tables, and the choice of which are in use and for which services.

use std::collections::BTreeSet;

use super::definition::{Step, TableSchema, build_tables};
use super::migrations;
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::model::string_enum::string_enum;

string_enum! {
    /// A group of tables that has its own migration history and can be used alone.
    pub enum SchemaModule {
        /// The journal.
        Invoicing = "invoicing",
        /// WSAA tickets.
        Tickets = "tickets",
    }
}

pub struct Module {
    pub name: SchemaModule,
    pub(super) history_table: &'static str,
    /// The steps of each version, from version 1.
    pub(super) migrations: &'static [&'static [Step]],
}

const INVOICING: Module = Module {
    name: SchemaModule::Invoicing,
    history_table: "talonario_invoicing_migrations",
    migrations: migrations::INVOICING,
};

const TICKETS: Module = Module {
    name: SchemaModule::Tickets,
    history_table: "talonario_ticket_migrations",
    migrations: migrations::TICKETS,
};

impl SchemaModule {
    /// Both modules, in the order in which they are migrated.
    pub const ALL: [Self; 2] = [Self::Invoicing, Self::Tickets];

    pub(crate) fn get_definition(self) -> &'static Module {
        match self {
            Self::Invoicing => &INVOICING,
            Self::Tickets => &TICKETS,
        }
    }
}

impl Module {
    /// The named modules in their fixed order; by default both.
    pub fn select(names: Option<&[SchemaModule]>) -> Vec<&'static Self> {
        let is_selected = |name: &SchemaModule| names.is_none_or(|names| names.contains(name));
        SchemaModule::ALL.into_iter().filter(is_selected).map(SchemaModule::get_definition).collect()
    }

    pub(super) fn get_latest_version(&self) -> i64 {
        self.migrations.len() as i64
    }

    pub(super) fn get_steps(&self, version: i64) -> &'static [Step] {
        self.migrations[version as usize - 1]
    }

    /// The tables as `version` leaves them.
    pub(super) fn build_tables(&self, version: i64) -> Vec<TableSchema> {
        build_tables((1..=version).flat_map(|version| self.get_steps(version)))
    }

    pub fn build_latest_tables(&self) -> Vec<TableSchema> {
        self.build_tables(self.get_latest_version())
    }

    /// Every table name that the versions after `version` start to use, once each.
    pub(super) fn list_tables_after(&self, version: i64) -> Vec<&'static str> {
        let steps = self.migrations.iter().skip(version as usize).copied().flatten();
        let mut names: Vec<_> = steps.flat_map(Step::list_new_tables).collect();
        let mut seen = BTreeSet::new();
        names.retain(|name| seen.insert(*name));
        names
    }
}

/// The services that a module was opened for: any, some, or none at all, which turns it off.
pub(crate) struct Selection {
    pub module: SchemaModule,
    pub services: Option<Vec<String>>,
}

impl Selection {
    pub fn is_on(&self) -> bool {
        self.services.as_ref().is_none_or(|services| !services.is_empty())
    }

    pub fn check_on(&self) -> Result<()> {
        let module = self.module;
        if self.is_on() {
            return Ok(());
        }
        Err(Error::not_allowed(finding!(
            "module_off",
            self.get_setting_name(),
            "it was opened without the {module} module",
            "se abrió sin el módulo {module}",
        )))
    }

    pub fn check(&self, service: &str) -> Result<()> {
        self.check_on()?;
        match &self.services {
            Some(services) if services.iter().all(|selected| selected != service) => {
                Err(Error::not_allowed(finding!(
                    "service_off",
                    self.get_setting_name(),
                    "{service:?} is not among the selected services, {services:?}",
                    "{service:?} no está entre los servicios elegidos, {services:?}",
                )))
            }
            _ => Ok(()),
        }
    }

    fn get_setting_name(&self) -> &'static str {
        match self.module {
            SchemaModule::Invoicing => "invoicing_services",
            SchemaModule::Tickets => "ticket_services",
        }
    }
}
