//! The labels of kernels.

use std::collections::{BTreeSet, HashMap};

use phasetime::report::Format;
use phasetime::report::analysis::Analysis;
use phasetime::{TextOptions, snapshot, time};
use phasetime_gpu::Gpu;

use super::stand_in::{Record, driver, launched, ran};
use super::{device_work, traced};
use crate::support::{Phase, device, on_device};

fn run_each(names: impl IntoIterator<Item = String>) {
    for (at, name) in (1..).zip(names) {
        ran([time!(Phase::Forward, launched(&name, at * 10..at * 10 + 10))]);
        if at % 500 == 0 {
            let _ = snapshot();
        }
    }
}

/// `candle.txt` has the first call and record of each kind of work in `examples/candle-cuda`, from
/// CUPTI 13.0 on an H100. A line has the driver's function, the record's first bytes, and any name.
#[test]
fn real_records_of_candle_cublas_and_curand_are_read() {
    traced(|| {
        let mut records = Vec::new();
        for line in include_str!("candle.txt").lines() {
            let [function, hex, name] = line.split(' ').collect::<Vec<_>>()[..] else { panic!() };
            let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
            let bytes: Vec<_> = (0..hex.len()).step_by(2).map(byte).collect();
            records.push(Record::from_bytes(&bytes, name).of_call(driver(function)));
        }
        ran(records);
        let profile = snapshot();
        let expected = [
            "Kernel2<cutlass_80_simt_sgemm_128x256_8… #ufp: 1, 657",
            "Kernel2<cutlass_80_simt_sgemm_256x128_8… #rqb: 1, 698",
            "badd_f32: 1, 266",
            "fast_sum_f32: 1, 1652",
            "gen_sequenced<curandStateXORWOW, float,… #gco: 1, 1",
            "memcpy on device: 1, 4",
            "memcpy to device (pageable): 1, 0",
            "memcpy to host (pageable): 1, 2",
            "memset: 1, 1",
            "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_t… #ew1: 1, 705",
            "splitKreduce_kernel<32, 16, int, float,… #qx0: 1, 10",
        ];
        assert_eq!(device_work(&profile), expected);
        assert_eq!(device(&profile).name, "cuda:0 stream 13");
        let whole = "cutlass::Kernel2<cutlass_80_simt_sgemm_256x128_8x4_nn_align1>(";
        let descriptions = profile.sections.iter().filter_map(|it| it.description.as_deref());
        assert_eq!(descriptions.filter(|it| it.starts_with(whole)).count(), 1);
    });
}

#[test]
fn names_that_differ_only_in_the_middle_or_in_parameters_differ_in_every_table() {
    traced(|| {
        let name = |tile: u32, parameter: &str| {
            let config = format!("{0}_{tile}_{0}", "long_name".repeat(20));
            format!("_ZN2ns6kernelI{}{config}EEv{parameter}", config.len())
        };
        run_each([name(64, "Pf"), name(32, "Pf"), name(64, "Pd")]);
        let profile = snapshot();
        let kernels = Analysis::new(&profile).devices.remove(0).families;
        let tags: BTreeSet<_> =
            kernels.iter().map(|it| it.name.split_once(" #").unwrap().1).collect();
        assert_eq!(tags.len(), 3);
        for width in [60, 80, 100] {
            let options = TextOptions { width, ..TextOptions::default() };
            let (text, mut rows) = (profile.to_text(&options), HashMap::new());
            for row in text
                .lines()
                .filter(|line| line.starts_with(['├', '└']) && line.contains(" kernel<"))
            {
                *rows.entry(tags.iter().find(|tag| row.contains(*tag))).or_insert(0) += 1;
            }
            assert!(rows.len() == 3 && !rows.contains_key(&None), "{text}");
        }
    });
}

#[test]
fn a_name_that_cannot_be_demangled_stays_as_it_is_or_gives_its_function() {
    traced(|| {
        run_each(["_ZN2at6native13reduce_kernelILi512EUnvhdl0_0_0_PFvvE_1fEEvT0_".to_owned()]);
        assert!(device_work(&phasetime::take())[0].starts_with("forward/reduce_kernel #"));
        run_each(["f", "_Z", "_Z3fo", "naïve", ""].map(String::from));
        let labels = ["_Z", "_Z3fo", "f", "gpu.work", "naïve"];
        assert_eq!(device_work(&snapshot()), labels.map(|label| format!("forward/{label}: 1, 10")));
    });
}

#[test]
fn kernels_past_the_limit_on_names_share_one_row() {
    traced(|| {
        run_each((0..12_000).map(|number| format!("generated_{number}")));
        let profile = snapshot();
        let (stream, unnamed) = (device(&profile), on_device(&profile, Gpu::Work).calls);
        assert_eq!((stream.intervals, stream.lost, unnamed), (12_000, 0, 8_000));
    });
}

#[test]
fn a_name_that_would_demangle_to_gigabytes_gives_its_function() {
    traced(|| {
        // Each argument of the template is a pair of the one before.
        let digit = |number| char::from_digit(number, 36).unwrap().to_ascii_uppercase();
        let pairs: String = (1..35).map(|at| format!("S0_IS{0}_S{0}_E", digit(at))).collect();
        run_each([format!("_Z4evalI4pairIiiE{pairs}Evv")]);
        assert!(device_work(&snapshot())[0].starts_with("forward/eval #"));
    });
}

#[test]
fn a_name_stays_text_in_every_format() {
    traced(|| {
        run_each(["</script><i>", "\x1b[2J", "a\nplanted", "=1+1"].map(String::from));
        let profile = snapshot();
        assert_eq!(device_work(&profile).len(), 4);
        for format in Format::ALL {
            let text = profile.render(format).unwrap_or_default();
            let is_markup = matches!(format, Format::Html | Format::Markdown);
            assert!(!text.contains('\x1b'), "{text}");
            assert!(!(is_markup && text.contains("<i>")), "{text}");
            let is_csv = format == Format::Csv;
            assert!(!text.contains(if is_csv { ",=1+1" } else { "\nplanted" }), "{text}");
        }
    });
}
