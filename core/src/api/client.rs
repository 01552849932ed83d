//! The entry point: one open database.

use std::sync::{Arc, Mutex};

use super::arca::Arca;
use super::journal::Journal;
use crate::api::sunat::Sunat;
use crate::arca::{ArcaIssuer, ArcaLogin, Issuer, TicketStore, Wsaa};
use crate::crypto::keyring::Keyring;
use crate::encoding::digits::normalize_id;
use crate::journal::{
    JournalReader, JournalRuntime, StopCondition, TenantSetting, Work, resolve_tenant, run_worker,
    start_background_worker,
};
use crate::model::error::Result;
use crate::model::options::{Environment, LostLogin, Options};
use crate::model::ticket::TicketStatus;
use crate::net::http::{HttpTransport, Transport};
use crate::runtime::cancellation::{Cancellation, Wait};
use crate::runtime::fork::PerProcess;
use crate::runtime::host::{Host, System, lock};
use crate::store;
use crate::store::{DatabaseEngine, Driver, Module, SchemaModule, Selection, Store};
use crate::sunat::{self, SUNAT, SunatIssuer};

/// An open journal and ticket store. Threads share one; processes each open their own, on the same database.
#[derive(uniffi::Object)]
pub struct Talonario {
    runtime: Arc<JournalRuntime>,
    tickets: Arc<TicketStore>,
    invoicing: Selection,
    /// In place of the network.
    transport: Option<Arc<dyn Transport>>,
    /// Shared by the issuers that trust no root of their own, so that a thousand of them need few connections.
    http: Arc<HttpTransport>,
    worker: PerProcess<Mutex<Option<Arc<Cancellation>>>>,
}

#[uniffi::export]
impl Talonario {
    /// Opens `sqlite:PATH`, creating it if need be, or a `postgres://`, `mysql://`, `mariadb://` or
    /// `sqlserver://` database that has been migrated. The keyring encrypts ARCA's tickets in it.
    #[uniffi::constructor(default(options = None))]
    pub fn open(database: &str, keyring: &Keyring, options: Option<Options>) -> Result<Self> {
        Self::with_dependencies(
            store::create_driver(database)?,
            Arc::new(System),
            None,
            keyring,
            options.unwrap_or_default(),
        )
    }

    /// Sets up an issuer, without touching the network. The worker serves the issuers that were set up.
    pub fn arca(&self, issuer: ArcaIssuer) -> Result<Arca> {
        self.arca_with_tickets(issuer, self)
    }

    /// The same with its tickets in another database, for a journal that was opened without that module.
    pub fn arca_with_tickets(&self, issuer: ArcaIssuer, tickets: &Talonario) -> Result<Arca> {
        let selections = [&self.invoicing, &tickets.tickets.selection];
        let issuer =
            Issuer::new(self.get_runtime()?.clone(), &issuer, &tickets.wsaa(issuer.login())?, selections)?;
        Ok(Arca { issuer })
    }

    /// Sets up an issuer in Peru, likewise.
    pub fn sunat(&self, issuer: SunatIssuer) -> Result<Sunat> {
        self.invoicing.check(SUNAT)?;
        let (runtime, transport) =
            (self.get_runtime()?.clone(), self.get_transport(issuer.ca_certificate.as_deref())?);
        Ok(Sunat { issuer: sunat::Issuer::new(runtime, &issuer, transport)? })
    }

    /// A tenant's documents, which can be read with no certificate.
    pub fn journal(&self, tenant: &str) -> Result<Journal> {
        JournalReader::new(self.get_runtime()?.clone(), tenant).map(Journal)
    }

    /// Sends and asks what is due, and returns as soon as nothing is; by default within 25 s.
    /// For cron, WorkManager or BGTask. May be repeated freely, and run beside other workers.
    #[uniffi::method(default(wait = None))]
    pub fn run_due(&self, wait: Option<Wait>) -> Result<Work> {
        run_worker(self.get_runtime()?, None, StopCondition::NothingDue, &wait.unwrap_or_default())
    }

    /// Works through back-offs until nothing more can be sent or asked today; by default with no time limit.
    #[uniffi::method(default(wait = None))]
    pub fn run_until_idle(&self, wait: Option<Wait>) -> Result<Work> {
        run_worker(self.get_runtime()?, None, StopCondition::Idle, &wait.unwrap_or_default())
    }

    /// Keeps the outbox drained from background threads, until `stop_worker` or `close`. Does not block.
    pub fn start_worker(&self) -> Result<()> {
        let runtime = self.get_runtime()?;
        let mut worker = lock(self.worker.get_or_init(Mutex::default));
        if worker.is_none() {
            *worker = Some(start_background_worker(runtime)?);
        }
        Ok(())
    }

    /// Starts no more requests in the background; those under way finish. Does not block.
    pub fn stop_worker(&self) {
        lock(self.worker.get_or_init(Mutex::default)).take().inspect(|worker| worker.cancel());
    }

    /// Copies a live SQLite journal to the new file `path`, while sales go on. Whoever opens the copy, on any
    /// machine, treats it as restored. Blocks on the disk.
    pub fn backup_to(&self, path: &str) -> Result<()> {
        self.get_runtime()?.write_backup(path)
    }

    /// The tickets of a certificate, for any of ARCA's services.
    pub fn wsaa(&self, login: ArcaLogin) -> Result<Wsaa> {
        let tickets = self.get_ticket_store()?.clone();
        let transport = self.get_transport(login.ca_certificate.as_deref())?;
        Wsaa::new(tickets, login, transport)
    }

    /// Every ticket's row, without its secret.
    pub fn tickets(&self) -> Result<Vec<TicketStatus>> {
        self.get_ticket_store()?.list_statuses(|_| true)
    }

    /// Encrypts every live ticket under the keyring's first key, and counts those that were under another.
    pub fn rotate_tickets(&self) -> Result<i64> {
        self.get_ticket_store()?.rotate_key()
    }

    /// Ends every wait, the worker and the subscriptions, and returns within about half a second. Nothing is
    /// lost: what was under way is settled by whoever next works on this database. May be repeated.
    pub fn close(&self) {
        self.runtime.close();
    }
}

impl Talonario {
    /// Opens a client on the given database, machine and network, as a simulation does.
    #[doc(hidden)]
    pub fn with_dependencies(
        driver: Box<dyn Driver>,
        host: Arc<dyn Host>,
        transport: Option<Arc<dyn Transport>>,
        keyring: &Keyring,
        options: Options,
    ) -> Result<Self> {
        let timing = options.timing.clone().unwrap_or_default();
        timing.validate()?;
        let store = Store::new(driver, host.clone());
        store.prepare_schema(&Module::select(Some(&options.modules())))?;
        let mut runtime = JournalRuntime::new(store.clone(), host.clone(), timing.clone());
        if options.selection(SchemaModule::Invoicing).is_on() {
            runtime.check_for_restore()?;
        }
        let runtime = Arc::new(runtime);
        let is_file = store.engine() == DatabaseEngine::Sqlite;
        let lost_login =
            options.lost_login.unwrap_or(if is_file { LostLogin::Retry } else { LostLogin::Strict });
        let http = Arc::new(HttpTransport::new(timing.request_timeout_ms, None)?);
        let selection = options.selection(SchemaModule::Tickets);
        let (keyring, closed) = (keyring.clone(), runtime.closed.clone());
        let tickets = Arc::new(TicketStore { store, keyring, host, timing, lost_login, selection, closed });
        Ok(Self {
            runtime,
            tickets,
            invoicing: options.selection(SchemaModule::Invoicing),
            transport,
            http,
            worker: PerProcess::default(),
        })
    }

    /// The tenant of an issuer that is given none, with `default_name` in place of the tax id.
    #[doc(hidden)]
    pub fn resolve_default_tenant(
        &self,
        environment: Environment,
        tax_id: &str,
        default_name: &str,
    ) -> Result<String> {
        let setting = TenantSetting::Default(default_name);
        resolve_tenant(self.get_runtime()?, environment, &normalize_id(tax_id), setting)
    }

    fn get_transport(&self, ca_certificate: Option<&[u8]>) -> Result<Arc<dyn Transport>> {
        Ok(match &self.transport {
            Some(transport) => transport.clone(),
            None if ca_certificate.is_none() => self.http.clone(),
            None => Arc::new(HttpTransport::new(self.runtime.timing.request_timeout_ms, ca_certificate)?),
        })
    }

    fn get_runtime(&self) -> Result<&Arc<JournalRuntime>> {
        self.runtime.check_open()?;
        self.invoicing.check_on().map(|()| &self.runtime)
    }

    fn get_ticket_store(&self) -> Result<&Arc<TicketStore>> {
        self.runtime.check_open()?;
        self.tickets.selection.check_on().map(|()| &self.tickets)
    }
}

/// Issuers that outlive it keep working; only the background threads end.
impl Drop for Talonario {
    fn drop(&mut self) {
        self.stop_worker();
        self.runtime.subscriptions_cancelled.cancel();
    }
}

impl Options {
    /// The modules that are on.
    #[doc(hidden)]
    pub fn modules(&self) -> Vec<SchemaModule> {
        SchemaModule::ALL.into_iter().filter(|module| self.selection(*module).is_on()).collect()
    }

    fn selection(&self, module: SchemaModule) -> Selection {
        let services = match module {
            SchemaModule::Invoicing => self.invoicing_services.clone(),
            SchemaModule::Tickets => self.ticket_services.clone(),
        };
        Selection { module, services }
    }
}
