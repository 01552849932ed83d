//! Selects the fault, if any, to inject into each call.

use fastrand::Rng;

use crate::arca::get_operation_kind;
use crate::error::ensure;
use crate::{Fault, FaultKind, Result, sunat};

#[derive(Default)]
pub(super) struct FaultScript {
    pub down: bool,
    faults: Vec<Fault>,
    failure_rate: Option<(f64, Rng)>,
}

impl FaultScript {
    pub fn add_fault(&mut self, fault: Fault) -> Result<()> {
        ensure(
            fault.times >= 1 && fault.skip >= 0,
            format_args!(
                "times must be at least 1 and skip at least 0, got {} and {}",
                fault.times, fault.skip
            ),
        )?;
        let is_applicable =
            fault.operation.as_deref().is_none_or(|operation| fault.kind.applies_to(operation));
        let operation = fault.operation.as_deref().unwrap_or_default();
        ensure(
            is_applicable,
            format_args!("operation {operation:?} is unknown, or kind {:?} does not apply to it", fault.kind),
        )?;
        let is_in_range = match fault.kind {
            FaultKind::HtmlPage { status, .. } => (200..600).contains(&status),
            FaultKind::DelayReply { ms } => ms >= 0,
            FaultKind::Refuse { index: count, .. } | FaultKind::Lag { behind: count } => count >= 0,
            _ => true,
        };
        ensure(
            is_in_range,
            format_args!(
                "status must be from 200 to 599, and ms, index and behind must not be negative, got {:?}",
                fault.kind
            ),
        )?;
        self.faults.push(fault);
        Ok(())
    }

    pub fn set_failure_rate(&mut self, rate: f64, seed: i64) -> Result<()> {
        ensure((0.0..=1.0).contains(&rate), format_args!("rate must be from 0 to 1, got {rate}"))?;
        self.failure_rate = Some((rate, Rng::with_seed(seed.cast_unsigned())));
        Ok(())
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    pub fn take_next_fault(&mut self, operation: &str) -> Option<FaultKind> {
        if self.down {
            return Some(FaultKind::HtmlPage { status: 503, processed: false });
        }
        self.take_scripted_fault(operation).or_else(|| self.draw_random_fault(operation))
    }

    fn take_scripted_fault(&mut self, operation: &str) -> Option<FaultKind> {
        let matches = |fault: &&mut Fault| {
            fault.kind.applies_to(operation)
                && fault.operation.as_deref().is_none_or(|name| name == operation)
        };
        for fault in self.faults.iter_mut().filter(matches) {
            if fault.skip > 0 {
                fault.skip -= 1;
                continue;
            }
            fault.times -= 1;
            let kind = fault.kind.clone();
            self.faults.retain(|fault| fault.times > 0);
            return Some(kind);
        }
        None
    }

    fn draw_random_fault(&mut self, operation: &str) -> Option<FaultKind> {
        let (rate, random) = self.failure_rate.as_mut()?;
        let is_sunat = sunat::SOAP_OPERATIONS.contains(&operation);
        if !(is_sunat || get_operation_kind(operation).is_some()) || random.f64() >= *rate {
            return None;
        }
        let processed = random.bool();
        Some(match random.u8(0..6) {
            0 if processed => FaultKind::CutReply,
            0 | 1 if !processed => FaultKind::DropRequest,
            1 => FaultKind::DropReply,
            2 => FaultKind::EmptyBody { processed },
            3 => FaultKind::HtmlPage { status: if random.bool() { 503 } else { 200 }, processed },
            _ if is_sunat => FaultKind::ErrorCode { code: if processed { 200 } else { 109 }, processed },
            _ => FaultKind::ErrorCode { code: if random.bool() { 501 } else { 502 }, processed },
        })
    }
}
