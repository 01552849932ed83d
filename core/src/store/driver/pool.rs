//! A connection pool shared by all threads. Idle connections are closed before a fork.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::connection::{Connection, DbError, Driver};
use crate::runtime::fork;
use crate::runtime::host::lock;

const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Pool {
    pub driver: Box<dyn Driver>,
    /// One slot for each connection that is not borrowed. An empty slot connects on first use.
    free: Mutex<Vec<Option<Box<dyn Connection>>>>,
    returned: Condvar,
}

impl Pool {
    pub fn new(driver: Box<dyn Driver>) -> Arc<Self> {
        let free = Mutex::new((0..driver.pool_size()).map(|_| None).collect());
        let pool = Arc::new(Self { driver, free, returned: Condvar::new() });
        fork::register_pool(Arc::downgrade(&pool) as _);
        pool
    }

    /// Borrows a connection. It returns to the pool only if `work` reports that it is reusable.
    pub fn with_connection<T>(
        &self,
        work: impl FnOnce(&mut dyn Connection) -> (T, bool),
    ) -> Result<T, DbError> {
        let _no_fork = fork::acquire_fork_guard();
        let waited =
            self.returned.wait_timeout_while(lock(&self.free), ACQUIRE_TIMEOUT, |free| free.is_empty());
        let taken = waited.unwrap_or_else(PoisonError::into_inner).0.pop();
        let connection = taken.ok_or_else(|| DbError::Contention("every connection is in use".to_owned()))?;
        let mut slot = Slot { pool: self, connection: None };
        let mut connection = connection.map_or_else(|| self.driver.connect(), Ok)?;
        let (result, is_reusable) = work(connection.as_mut());
        slot.connection = is_reusable.then_some(connection);
        Ok(result)
    }
}

impl fork::ConnectionPool for Pool {
    fn close_idle(&self) {
        lock(&self.free).fill_with(|| None);
    }
}

/// Returns the slot to the pool, also after an error or a panic.
struct Slot<'a> {
    pool: &'a Pool,
    connection: Option<Box<dyn Connection>>,
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        lock(&self.pool.free).push(self.connection.take());
        self.pool.returned.notify_one();
    }
}
