//! Lets concurrent threads share one commit, and so one disk sync.

use std::sync::{Mutex, mpsc};

use super::{RecordRequest, RecordedDocument, record_documents};
use crate::journal::dispatch::scheduler::build_stopped_error;
use crate::journal::{DocumentFamily, FamilyJournal};
use crate::model::error::Result;
use crate::runtime::host::lock;

type WaitingRequest<F> = (RecordRequest<F>, mpsc::Sender<Result<RecordedDocument>>);

pub(in crate::journal) struct GroupCommitter<F: DocumentFamily> {
    /// The requests that arrived during the commit in progress.
    waiting: Mutex<Vec<WaitingRequest<F>>>,
    commit_lock: Mutex<()>,
}

impl<F: DocumentFamily> GroupCommitter<F> {
    pub fn new() -> Self {
        Self { waiting: Mutex::default(), commit_lock: Mutex::default() }
    }

    /// Returns once the request is durable. The thread that gets the lock records every waiting request.
    pub fn record(
        &self,
        journal: &FamilyJournal<F>,
        request: RecordRequest<F>,
        will_wait: bool,
    ) -> Result<RecordedDocument> {
        let (sender, receiver) = mpsc::channel();
        lock(&self.waiting).push((request, sender));
        let _commit_guard = lock(&self.commit_lock);
        if let Ok(result) = receiver.try_recv() {
            return result;
        }
        let (requests, senders): (Vec<_>, Vec<_>) =
            std::mem::take(&mut *lock(&self.waiting)).into_iter().unzip();
        let results = record_documents(journal, &requests, will_wait)
            .unwrap_or_else(|error| vec![Err(error); requests.len()]);
        senders.iter().zip(results).for_each(|(sender, result)| _ = sender.send(result));
        receiver.try_recv().unwrap_or_else(|_| Err(build_stopped_error("a panic").into_try_again()))
    }
}
