//! Reuses threads, because spawning one costs a tenth of the time to issue a document.

use std::sync::mpsc::{SendError, SyncSender, sync_channel};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use super::fork::PerProcess;
use super::host::lock;

const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

type Job = Box<dyn FnOnce() + Send>;

pub(crate) fn spawn(mut job: Job) -> std::io::Result<()> {
    while let Some(thread) = take_idle_thread() {
        match thread.send(job) {
            Ok(()) => return Ok(()),
            Err(SendError(returned_job)) => job = returned_job,
        }
    }
    std::thread::Builder::new().name("talonario".into()).spawn(|| run_worker(job)).map(drop)
}

fn run_worker(first_job: Job) {
    // The channel is unbuffered, so a job sent while the thread exits is returned to its sender.
    let (sender, receiver) = sync_channel(0);
    for job in
        std::iter::once(first_job).chain(std::iter::from_fn(|| receiver.recv_timeout(IDLE_TIMEOUT).ok()))
    {
        job();
        lock(get_idle_threads()).push(sender.clone());
    }
}

fn take_idle_thread() -> Option<SyncSender<Job>> {
    lock(get_idle_threads()).pop()
}

fn get_idle_threads() -> &'static Mutex<Vec<SyncSender<Job>>> {
    static IDLE: LazyLock<PerProcess<Mutex<Vec<SyncSender<Job>>>>> = LazyLock::new(PerProcess::default);
    IDLE.get_or_init(Mutex::default)
}
