//! Keeps a client that was created before `fork()` usable in the child process.

use std::sync::{Mutex, OnceLock, PoisonError, RwLock, RwLockReadGuard, Weak};

use super::host::lock;

/// A value that each process initializes separately: a child inherits its parent's sockets and locks, but not its threads.
pub(crate) struct PerProcess<T> {
    process_id: u32,
    value: OnceLock<T>,
    // A linked list, because a lock here could itself be held at the moment of the fork.
    in_child: OnceLock<Box<Self>>,
}

impl<T> Default for PerProcess<T> {
    fn default() -> Self {
        Self { process_id: std::process::id(), value: OnceLock::new(), in_child: OnceLock::new() }
    }
}

impl<T> PerProcess<T> {
    pub fn get_or_init(&self, initialize: impl FnOnce() -> T) -> &T {
        if self.process_id == std::process::id() {
            self.value.get_or_init(initialize)
        } else {
            self.in_child.get_or_init(Box::default).get_or_init(initialize)
        }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        if self.process_id != std::process::id() {
            // Dropping it would close the parent's connections.
            std::mem::forget(self.value.take());
        }
    }
}

/// Database connections, which a child must not inherit: SQLite in the child would assume that it
/// holds the parent's file locks, and could write to a log that the parent then deletes.
pub(crate) trait ConnectionPool: Send + Sync {
    fn close_idle(&self);
}

static FORK_LOCK: RwLock<()> = RwLock::new(());
static POOLS: Mutex<Vec<Weak<dyn ConnectionPool>>> = Mutex::new(Vec::new());

/// Blocks `fork()` until the guard is dropped. A thread must hold at most one guard.
pub(crate) fn acquire_fork_guard() -> RwLockReadGuard<'static, ()> {
    FORK_LOCK.read().unwrap_or_else(PoisonError::into_inner)
}

/// Registers `pool`, so that its idle connections are closed before each fork.
pub(crate) fn register_pool(pool: Weak<dyn ConnectionPool>) {
    #[cfg(unix)]
    handlers::install();
    let _fork_guard = acquire_fork_guard();
    let mut pools = lock(&POOLS);
    pools.retain(|pool| pool.strong_count() > 0);
    pools.push(pool);
}

#[cfg(unix)]
mod handlers {
    use std::cell::Cell;
    use std::sync::{Once, PoisonError, RwLockWriteGuard, Weak};

    use super::{FORK_LOCK, POOLS, lock};

    thread_local!(static FORK_GUARD: Cell<Option<RwLockWriteGuard<'static, ()>>> = const { Cell::new(None) });

    extern "C" fn prepare_fork() {
        FORK_GUARD.set(Some(FORK_LOCK.write().unwrap_or_else(PoisonError::into_inner)));
        lock(&POOLS).iter().filter_map(Weak::upgrade).for_each(|pool| pool.close_idle());
    }

    extern "C" fn finish_fork() {
        FORK_GUARD.set(None);
    }

    #[expect(unsafe_code, reason = "the standard library has no fork handlers")]
    pub fn install() {
        static INSTALLED: Once = Once::new();
        // SAFETY: the handlers take no arguments and live as long as the library.
        INSTALLED.call_once(|| {
            _ = unsafe { libc::pthread_atfork(Some(prepare_fork), Some(finish_fork), Some(finish_fork)) }
        });
    }
}
