//! The subscriber's side: what happens when a span is made, entered, left and closed.
//!
//! Most spans are entered once, straight after they are made. At a callsite with that habit they
//! are plain calls. Any other span has a `SpanState`, which every thread can reach.

use std::{fmt, ptr};

use phasetime::__private::Stays;
use phasetime::{Guard, Stopwatch};
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use crate::callsites::{Callsite, Callsites};
use crate::entries::Entries;
use crate::key::SpanKey;
use crate::open_spans::{OpenSpans, Slot};
use crate::thread::{self, CALLS, ENTRIES, Latest, OpenEntry, SpanName};

/// Stands for any number of threads. It is far enough from both limits for counting to go on from it.
const UNKNOWN_THREADS: usize = usize::MAX / 2;

/// Records spans as sections. [`layer`](crate::layer) makes it.
pub struct SpanLayer {
    callsites: Callsites,
    states: OpenSpans<SpanState>,
}

#[derive(Default)]
struct SpanState {
    metadata: Option<&'static Metadata<'static>>,
    key: SpanKey,
    /// At least the number of threads that are in the span. While it is zero, a thread need not search
    /// its lists for the span.
    threads_inside: usize,
    entries: Entries,
}

impl fmt::Debug for SpanLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpanLayer").finish_non_exhaustive()
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for SpanLayer {
    #[inline]
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        let Some(callsite) = self.callsites.get(attributes.metadata()) else { return };
        if callsite.is_plain() {
            return thread::set_latest(Latest::MadePlain(self.name(id), callsite.section));
        }
        self.make(attributes, id, callsite);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, _: Context<'_, S>) {
        self.read_later_key(id, values);
    }

    #[inline]
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        match thread::latest() {
            Latest::MadePlain(made, section) if made == self.name(id) => {
                thread::set_latest(Latest::Other);
                let call = section.enter();
                thread::push(&CALLS, made, || call);
            }
            _ => {
                self.begin(id, self.states.find(id.into_u64()).or_else(|| self.adopt(id, &context)))
            }
        }
    }

    #[inline]
    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        match thread::pop_last(&CALLS, self.name(id)) {
            Some(call) => self.end_plain(id, call),
            None => self.end(id),
        }
    }

    #[inline]
    fn on_close(&self, id: Id, context: Context<'_, S>) {
        // Even a plain span has a state, if another thread has been in it.
        if let Some(slot) = self.states.find(id.into_u64()) {
            self.close(&id, slot);
        }
        if !matches!(thread::latest(), Latest::LeftPlain(left) if left == self.name(&id)) {
            self.note_closed(&id, &context);
        }
    }
}

impl SpanLayer {
    pub(crate) fn new(key_fields: &[&'static str]) -> Self {
        Self { callsites: Callsites::new(key_fields), states: OpenSpans::new() }
    }

    #[inline]
    fn name(&self, id: &Id) -> SpanName {
        SpanName { layer: ptr::from_ref(self).addr(), id: id.into_u64() }
    }

    #[inline]
    fn callsite_of(&self, state: &SpanState) -> Option<&Callsite> {
        self.callsites.get(state.metadata?)
    }

    fn make(&self, attributes: &Attributes<'_>, id: &Id, callsite: &Callsite) {
        let key = callsite
            .key_field
            .as_ref()
            .and_then(|at| SpanKey::read(at, |to| attributes.record(to)));
        if let Some(mut state) = self.states.insert(id.into_u64()) {
            state.metadata = Some(attributes.metadata());
            (state.key, state.threads_inside) = (key.unwrap_or_default(), 0);
        }
        thread::set_latest(match thread::latest().is_making() {
            true => Latest::MadeSeveral,
            false if callsite.is_in_doubt() => Latest::Made(self.name(id), Stopwatch::start()),
            false => Latest::Other,
        });
    }

    /// Gives a state to a span that was expected to need none.
    #[cold]
    fn adopt<S: Subscriber + for<'a> LookupSpan<'a>>(
        &self,
        id: &Id,
        context: &Context<'_, S>,
    ) -> Option<&Slot<SpanState>> {
        let span = context.span(id)?;
        // Several threads may come here at once, and only one may make the state.
        let _alone = span.extensions_mut();
        if self.states.find(id.into_u64()).is_none() {
            let mut state = self.states.insert(id.into_u64())?;
            state.metadata = Some(span.metadata());
            // Threads may be in it already, as a plain call or through a layer that this one replaced.
            (state.key, state.threads_inside) = (SpanKey::None, UNKNOWN_THREADS);
        }
        self.states.find(id.into_u64())
    }

    fn read_later_key(&self, id: &Id, values: &Record<'_>) -> Option<()> {
        let slot = self.states.find(id.into_u64())?;
        let field = self.callsite_of(&*slot.lock()?)?.key_field.as_ref()?;
        // A value that is recorded inside an entry comes too late for that entry's key, and may not
        // apply to the next.
        let name = self.name(id);
        if !thread::has(&ENTRIES, name) {
            let key = SpanKey::read(field, |to| values.record(to))?;
            slot.lock()?.key = key;
        }
        Some(())
    }

    fn begin(&self, id: &Id, slot: Option<&Slot<SpanState>>) {
        let (name, latest) = (self.name(id), thread::take_latest());
        let Some(mut state) = slot.and_then(Slot::lock) else { return };
        // The thread can be in this span already, as when a future `in_current_span` is awaited. The
        // outer entry then times both.
        if state.threads_inside > 0 && thread::has(&ENTRIES, name) {
            return thread::push(&ENTRIES, name, || None);
        }
        if state.threads_inside > 0 && thread::has(&CALLS, name) {
            return thread::push(&CALLS, name, Guard::idle);
        }
        let Some(callsite) = self.callsite_of(&state) else { return };
        if callsite.is_plain() && !latest.is_making() {
            callsite.note_other_use();
        }
        state.threads_inside += 1;
        let (resumed, key) = (state.entries.take_call(callsite), state.key);
        // A boundary can run the program's device-sync hook, so no lock may be held across one.
        drop(state);
        let entered_on_creation = latest.has_just_made(name);
        let stay = match &resumed {
            Some(call) => call.resume(),
            None => key.begin(callsite.section),
        };
        thread::push(&ENTRIES, name, || Some(OpenEntry { stay, resumed, entered_on_creation }));
    }

    #[inline]
    fn end_plain(&self, id: &Id, call: Guard) {
        call.finish();
        thread::set_latest(Latest::LeftPlain(self.name(id)));
    }

    fn end(&self, id: &Id) {
        let name = self.name(id);
        let OpenEntry { mut stay, mut resumed, entered_on_creation } =
            match thread::pop(&ENTRIES, name) {
                Some(Some(open)) => open,
                Some(None) => return thread::set_latest(Latest::LeftPlain(name)),
                None => {
                    return thread::pop(&CALLS, name)
                        .into_iter()
                        .for_each(|it| self.end_plain(id, it));
                }
            };
        let mut first = Stays::default();
        let entry = resumed.as_deref_mut().unwrap_or(&mut first);
        stay.end(entry);
        let Some(mut state) = self.states.find(name.id).and_then(Slot::lock) else { return };
        state.threads_inside -= 1;
        let Some(callsite) = self.callsite_of(&state).filter(|_| !entry.is_empty()) else {
            return thread::set_latest(Latest::Other);
        };
        thread::set_latest(match callsite.is_in_doubt() {
            true => Latest::Left(name, entry.since_end()),
            false => Latest::Other,
        });
        match resumed {
            Some(call) => state.entries.add_resumed(call, callsite),
            None => state.entries.add(&mut first, entered_on_creation, callsite),
        }
    }

    fn close(&self, id: &Id, slot: &Slot<SpanState>) {
        let latest = thread::latest();
        // No other thread can use the span now, so its lock may be held across a boundary.
        slot.free(|state| {
            if let Some(callsite) = self.callsite_of(state) {
                state.entries.close(|| latest.may_have_just_left(self.name(id)), callsite);
            }
        });
    }

    #[inline(never)]
    fn note_closed<S: Subscriber + for<'a> LookupSpan<'a>>(
        &self,
        id: &Id,
        context: &Context<'_, S>,
    ) {
        let parent = context.span(id).and_then(|span| span.parent());
        thread::set_latest(
            parent.map_or(Latest::Other, |it| Latest::ClosedChildOf(self.name(&it.id()))),
        );
    }
}
