//! `tracing`'s spans through `phasetime-tracing`, on the injected clock.

#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "on-demand")]
mod futures;
#[cfg(feature = "on-demand")]
mod scopes;
#[cfg(feature = "on-demand")]
mod upsets;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use tracing::level_filters::LevelFilter;
use tracing::subscriber::with_default;
use tracing::{Event, Subscriber, info, info_span};
use tracing_subscriber::layer::Context;
use tracing_subscriber::{Layer, prelude::*, registry};

#[cfg(feature = "on-demand")]
fn traced(test: impl FnOnce() + Send) {
    support::recording(|| with_default(registry().with(phasetime_tracing::layer()), test));
}

/// The calls of a section, and its nanoseconds busy and waiting.
#[cfg(feature = "on-demand")]
fn figures(profile: &phasetime::Profile, name: &str) -> [u128; 3] {
    let stats = profile.section(name);
    [stats.calls.into(), stats.total.as_nanos(), stats.waiting.as_nanos()]
}

#[test]
fn other_layers_get_their_events_in_every_build() {
    static EVENTS: AtomicU32 = AtomicU32::new(0);
    struct Log;
    impl<S: Subscriber> Layer<S> for Log {
        fn on_event(&self, _: &Event<'_>, _: Context<'_, S>) {
            EVENTS.fetch_add(1, Relaxed);
        }
    }
    let work = || {
        info_span!("work").in_scope(|| info!("done"));
        tracing::trace_span!("detail").in_scope(|| ());
    };
    support::recording(|| {
        let layer = phasetime_tracing::layer;
        with_default(registry().with(Log).with(layer()), work);
        with_default(registry().with(layer()).with(Log.with_filter(LevelFilter::INFO)), work);
        with_default(registry().with(layer().with_filter(LevelFilter::INFO)).with(Log), work);
        let profile = phasetime::take();
        let calls = ["work", "detail"].map(|name| profile.section(name).calls);
        let expected = if phasetime::COMPILED_IN { [3, 2] } else { [0, 0] };
        assert_eq!((EVENTS.load(Relaxed), calls), (3, expected));
    });
}
