//! What the two drivers on tokio share: blocking calls with a timeout, and numbered parameters.

use std::fmt::Write;
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};

use super::server::BackendError;
use crate::store::Value;

/// One connection's runtime. It runs on the caller's thread, so a fork loses no runtime thread.
pub struct BlockingRuntime {
    runtime: Option<Runtime>,
    timeout: Duration,
}

impl BlockingRuntime {
    pub fn new(timeout: Duration) -> Result<Self, BackendError> {
        Ok(Self { runtime: Some(Builder::new_current_thread().enable_all().build()?), timeout })
    }

    pub fn block_on<T: Send>(
        &self,
        call: impl Future<Output = Result<T, BackendError>> + Send,
    ) -> Result<T, BackendError> {
        let runtime = self.runtime.as_ref().expect("the runtime is only taken on drop");
        let wait = || runtime.block_on(async { tokio::time::timeout(self.timeout, call).await });
        // tokio refuses to block a thread that belongs to the application's own runtime.
        let result = match Handle::try_current() {
            Ok(_) => std::thread::scope(|scope| scope.spawn(wait).join())
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => wait(),
        };
        result.unwrap_or_else(|_| {
            Err(BackendError::without_response(format!("no response within {:?}", self.timeout)))
        })
    }
}

/// A plain drop would wait for a hung DNS lookup, and panic inside the application's runtime.
impl Drop for BlockingRuntime {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl From<std::io::Error> for BackendError {
    fn from(error: std::io::Error) -> Self {
        Self::without_response(error)
    }
}

/// The statement with its placeholders numbered. NULLs become literals and take no number, since they have no type.
pub fn number_placeholders(sql: &str, prefix: &str, parameters: &[Value]) -> String {
    let mut pieces = sql.split('?');
    let (mut text, mut number) = (pieces.next().unwrap_or_default().to_owned(), 0);
    for (value, piece) in parameters.iter().zip(pieces) {
        if *value == Value::Null {
            _ = write!(text, "NULL{piece}");
        } else {
            number += 1;
            _ = write!(text, "{prefix}{number}{piece}");
        }
    }
    text
}
