//! The cost of a call under other profilers, each set up as its own documentation says.

#[path = "../busy_time.rs"]
mod busy_time;

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use busy_time::{CALLS, TOTAL_NS, add_since};
use phasetime_benches::{measure, measure_in_frames, subject, tiny};

#[inline(never)]
fn by_hand(x: u64) -> u64 {
    let (start, result) = (Instant::now(), tiny(x));
    add_since(start);
    result
}

#[inline(never)]
fn with_coarse_prof(x: u64) -> u64 {
    coarse_prof::profile!("leaf");
    tiny(x)
}

#[inline(never)]
#[hotpath::measure]
fn with_hotpath(x: u64) -> u64 {
    tiny(x)
}

#[inline(never)]
fn with_puffin(x: u64) -> u64 {
    puffin::profile_function!();
    tiny(x)
}

mod with_metered {
    use metered::{ResponseTime, metered};

    #[derive(Default)]
    pub struct Service {
        metrics: Metrics,
    }

    #[metered(registry = Metrics)]
    impl Service {
        #[measure(ResponseTime)]
        #[inline(never)]
        pub fn leaf(&self, x: u64) -> u64 {
            super::tiny(x)
        }
    }
}

mod with_fastrace {
    use fastrace::collector::{Config, Reporter, SpanRecord};
    use fastrace::prelude::{Span, SpanContext};

    use super::{CALLS, Relaxed, TOTAL_NS};

    struct Sums;

    impl Reporter for Sums {
        fn report(&mut self, spans: Vec<SpanRecord>) {
            TOTAL_NS.fetch_add(spans.iter().map(|span| span.duration_ns).sum(), Relaxed);
            CALLS.fetch_add(spans.len() as u64, Relaxed);
        }
    }

    #[inline(never)]
    #[fastrace::trace]
    fn leaf(x: u64) -> u64 {
        super::tiny(x)
    }

    pub fn run() {
        fastrace::set_reporter(Sums, Config::default());
        let request = |calls: &mut dyn FnMut()| {
            let root = Span::root("request", SpanContext::random());
            let _parent = root.set_local_parent();
            calls();
        };
        super::measure_in_frames(request, leaf);
        fastrace::flush();
    }
}

mod with_tracing {
    #[inline(never)]
    #[tracing::instrument(skip_all)]
    fn leaf(x: u64) -> u64 {
        super::tiny(x)
    }

    pub fn run() {
        crate::busy_time::install();
        super::measure(leaf);
    }
}

fn main() {
    match subject().as_str() {
        "by-hand" => measure(by_hand),
        "coarse-prof" => measure(with_coarse_prof),
        "fastrace" => with_fastrace::run(),
        "hotpath" => {
            let _report = hotpath::HotpathGuardBuilder::new("main").build();
            measure(with_hotpath);
        }
        "metered" => {
            let service = with_metered::Service::default();
            measure(|x| service.leaf(x));
        }
        "puffin" => {
            puffin::set_scopes_on(true);
            let frame = |calls: &mut dyn FnMut()| {
                puffin::GlobalProfiler::lock().new_frame();
                puffin::profile_scope!("frame");
                calls();
            };
            measure_in_frames(frame, with_puffin);
        }
        "tracing" => with_tracing::run(),
        other => panic!("there is no subject {other}"),
    }
}
