//! A speech model: global timers and event counters behind a Cargo feature.

use phasetime::{Stopwatch, count, profile_counters, profile_sections, record, time};

use crate::{assert_shows, ms, support::recording, work_ms};

#[profile_sections]
enum Timer {
    Encoder,
    Attention,
    Mlp,
    Resample,
}

#[profile_counters]
enum Event {
    Contiguous,
    Strided,
}

#[test]
fn timers_counters_shares_and_reset() {
    recording(|| {
        for frame in 0..4 {
            let tokens = time!(Timer::Encoder, {
                time!(Timer::Attention, work_ms(6));
                time!(Timer::Mlp, work_ms(3));
                work_ms(1);
                count!(if frame == 0 { Event::Strided } else { Event::Contiguous });
                16
            });
            assert_eq!(tokens, 16);
        }
        let watch = Stopwatch::start();
        std::thread::spawn(|| work_ms(7)).join().unwrap();
        record!(Timer::Resample, watch.elapsed());

        let profile = phasetime::snapshot();
        let encoder = profile.section(Timer::Encoder);
        assert_eq!((encoder.calls, encoder.total), (4, ms(40)));
        assert_eq!(profile.section(Timer::Resample).external.total, ms(7));
        assert_eq!([profile.counter(Event::Contiguous), profile.counter(Event::Strided)], [3, 1]);
        let report = profile.to_string();
        assert_shows(&report, "attention 4 24.0ms 24.0ms 60.0%");
        assert_shows(&report, "mlp 4 12.0ms 12.0ms 30.0%");
        assert_shows(&report, "resample (ext) 1 7.00ms");
        assert_shows(&report, "contiguous 3");

        phasetime::reset();
        assert!(phasetime::snapshot().is_empty());
    });
}
