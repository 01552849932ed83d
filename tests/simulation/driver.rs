//! An SQLite connection that injects storage errors and process crashes at any statement.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use talonario::testing::{Connection, DbError, Driver, Value};

use super::environment::SimulatedProcess;

pub struct FaultyDriver(pub Arc<SimulatedProcess>);

impl Driver for FaultyDriver {
    fn connect(&self) -> Result<Box<dyn Connection>, DbError> {
        Ok(Box::new(Self(self.0.clone())))
    }

    fn pool_size(&self) -> usize {
        1
    }
}

impl FaultyDriver {
    fn draw_storage_error(&self) -> bool {
        let fails = self.0.simulation.draw_event("storage error", |fault_rates| fault_rates.storage_errors);
        self.0.had_storage_error.fetch_or(fails, Ordering::Relaxed);
        fails
    }

    fn run_with_faults<T>(
        &self,
        operation: impl FnOnce(&mut dyn Connection) -> Result<T, DbError>,
    ) -> Result<T, DbError> {
        if self.0.maybe_crash() {
            return Err(DbError::Failed("simulated crash".to_owned()));
        }
        if self.draw_storage_error() {
            return Err(self.0.simulation.choose(&[DbError::Failed, DbError::Contention])(
                "simulated storage error".to_owned(),
            ));
        }
        operation(&mut *self.0.simulation.database.lock().unwrap())
    }
}

impl Connection for FaultyDriver {
    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64, DbError> {
        self.run_with_faults(|database| database.execute(sql, parameters))
    }

    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value<'static>>>, DbError> {
        self.run_with_faults(|database| database.query(sql, parameters))
    }

    fn begin(&mut self) -> Result<(), DbError> {
        self.run_with_faults(|database| database.begin())
    }

    fn commit(&mut self) -> Result<(), DbError> {
        // Commits are rare among statements and the most likely to fail, so they get eight draws.
        let is_outcome_unknown = (0..8).any(|_| self.draw_storage_error());
        if !is_outcome_unknown || self.0.simulation.choose(&[true, false]) {
            self.run_with_faults(|database| database.commit())?;
        }
        if is_outcome_unknown || self.0.maybe_crash() {
            self.0.simulation.count_event("unknown commit outcome");
            return Err(DbError::OutcomeUnknown("simulated storage error".to_owned()));
        }
        Ok(())
    }

    // Never fails: a real engine rolls back when its client crashes.
    fn rollback(&mut self) -> Result<(), DbError> {
        Connection::rollback(&mut *self.0.simulation.database.lock().unwrap())
    }
}
