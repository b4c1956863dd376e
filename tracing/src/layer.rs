//! The subscriber's side: what happens when a span is made, entered, left and closed.
//!
//! Most spans are entered once, straight after they are made. At a callsite with that habit they
//! are plain calls, and never touch the registry. Any other span keeps its `Entries` there.

use std::{fmt, ptr};

use phasetime::{Guard, Stopwatch};
use tracing_core::Subscriber;
use tracing_core::field::Visit;
use tracing_core::span::{Attributes, Id, Record};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::{LookupSpan, SpanRef};

use crate::callsites::{Callsite, Callsites};
use crate::entries::Entries;
use crate::key::SpanKey;
use crate::thread::{self, CALLS, ENTRIES, Latest, OpenEntry, SpanName};

/// Records spans as sections. [`layer`](crate::layer) makes it.
pub struct SpanLayer {
    callsites: Callsites,
}

impl fmt::Debug for SpanLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpanLayer").finish_non_exhaustive()
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for SpanLayer {
    #[inline]
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(callsite) = self.callsites.get(attributes.metadata()) else { return };
        if callsite.is_plain() {
            return thread::set_latest(Latest::MadePlain(self.name(id), callsite.section));
        }
        if callsite.key_field.is_some() {
            self.read_key(id, &context, |reader| attributes.record(reader));
        }
        match thread::latest().is_making() {
            true => thread::set_latest(Latest::MadeSeveral),
            false => note_with_time(callsite, |now| Latest::Made(self.name(id), now)),
        }
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        // A value that is recorded inside an entry comes too late for that entry's key, and may not
        // apply to the next.
        if !thread::is_in(self.name(id)) {
            self.read_key(id, &context, |reader| values.record(reader));
        }
    }

    #[inline]
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        match thread::latest() {
            Latest::MadePlain(made, section) if made == self.name(id) => {
                thread::set_latest(Latest::Other);
                thread::push(&CALLS, made, section.enter());
            }
            _ => self.begin(id, &context),
        }
    }

    #[inline]
    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        match thread::pop(&CALLS, self.name(id)) {
            Some(call) => {
                call.finish();
                thread::set_latest(Latest::LeftPlain(self.name(id)));
            }
            None => self.end(id, &context),
        }
    }

    #[inline]
    fn on_close(&self, id: Id, context: Context<'_, S>) {
        if !matches!(thread::latest(), Latest::LeftPlain(left) if left == self.name(&id)) {
            self.close(&id, &context);
        }
    }
}

impl SpanLayer {
    pub(crate) fn new(key_fields: &[&'static str]) -> Self {
        Self { callsites: Callsites::new(key_fields) }
    }

    #[inline]
    fn name(&self, id: &Id) -> SpanName {
        SpanName { layer: ptr::from_ref(self).addr(), id: id.into_u64() }
    }

    fn find<'a, S: Subscriber + for<'b> LookupSpan<'b>>(
        &self,
        id: &Id,
        context: &'a Context<'_, S>,
    ) -> Option<(SpanRef<'a, S>, &Callsite)> {
        let span = context.span(id)?;
        let callsite = self.callsites.get(span.metadata())?;
        Some((span, callsite))
    }

    #[inline(never)]
    fn read_key<S: Subscriber + for<'a> LookupSpan<'a>>(
        &self,
        id: &Id,
        context: &Context<'_, S>,
        record: impl FnOnce(&mut dyn Visit),
    ) {
        let Some((span, callsite)) = self.find(id, context) else { return };
        if let Some(key) = callsite.key_field.as_ref().and_then(|at| SpanKey::read(at, record)) {
            with_entries(&span, |entries| entries.key = key);
        }
    }

    #[inline(never)]
    fn begin<S: Subscriber + for<'a> LookupSpan<'a>>(&self, id: &Id, context: &Context<'_, S>) {
        let (name, latest) = (self.name(id), thread::take_latest());
        // The thread is in this span already, as when a future `in_current_span` is awaited. The
        // outer entry times both.
        if thread::is_in(name) {
            return thread::push(&CALLS, name, Guard::idle());
        }
        let Some((span, callsite)) = self.find(id, context) else { return };
        if callsite.is_plain() && !latest.is_making() {
            callsite.note_other_use();
        }
        let entered_on_creation = latest.has_just_made(name);
        // A boundary can run the program's device-sync hook, so no lock may be held across one.
        let stay = match with_entries(&span, |it| (it.take_call(callsite), it.key)) {
            (Some(call), _) => call.resume(),
            (None, key) => key.begin(callsite.section),
        };
        thread::push(&ENTRIES, name, OpenEntry { stay, entered_on_creation });
    }

    #[inline(never)]
    fn end<S: Subscriber + for<'a> LookupSpan<'a>>(&self, id: &Id, context: &Context<'_, S>) {
        let Some(open) = thread::pop(&ENTRIES, self.name(id)) else { return };
        let (entry, entered_on_creation) = (open.stay.end(), open.entered_on_creation);
        let Some((span, callsite)) = self.find(id, context) else { return };
        if let Some(entry) = entry {
            with_entries(&span, |entries| entries.add(entry, entered_on_creation, callsite));
        }
        note_with_time(callsite, |now| Latest::Left(self.name(id), now));
    }

    #[inline(never)]
    fn close<S: Subscriber + for<'a> LookupSpan<'a>>(&self, id: &Id, context: &Context<'_, S>) {
        let is_closed_on_exit = thread::take_latest().may_have_just_left(self.name(id));
        let Some((span, callsite)) = self.find(id, context) else { return };
        let entries = span.extensions_mut().remove::<Entries>();
        if let Some(entries) = entries {
            entries.close(is_closed_on_exit, callsite);
        }
        if let Some(parent) = span.parent() {
            thread::set_latest(Latest::ClosedChildOf(self.name(&parent.id())));
        }
    }
}

/// Notes what the thread has just done, and when. The time serves only to tell a span's kind, so
/// the clock is not read for a callsite that is known to make futures.
fn note_with_time(callsite: &Callsite, latest: impl FnOnce(Stopwatch) -> Latest) {
    let is_wanted = !callsite.makes_futures() && callsite.section.is_recorded();
    thread::set_latest(if is_wanted { latest(Stopwatch::start()) } else { Latest::Other });
}

fn with_entries<S: for<'a> LookupSpan<'a>, R>(
    span: &SpanRef<'_, S>,
    work: impl FnOnce(&mut Entries) -> R,
) -> R {
    let mut extensions = span.extensions_mut();
    if let Some(entries) = extensions.get_mut() {
        return work(entries);
    }
    let mut entries = Entries::default();
    let result = work(&mut entries);
    extensions.insert(entries);
    result
}
