//! Settings as people type them, and figures as people read them.

use std::time::Duration;

use phasetime_report::{
    Order, Part, View,
    model::Peak,
    settings::{glob_matches, nearest, parse_duration},
    units,
};

#[test]
fn views_ignore_case_and_spacing() {
    let clean: View = "tree,keys,sort=self,rows=5".parse().unwrap();
    assert_eq!(" Tree ,  KEYS; sort = Self rows: 5,\r\n".parse(), Ok(clean));
    assert!(clean.shows(Part::Keys) && !clean.shows(Part::Steps));
    assert_eq!((clean.order, clean.rows), (Some(Order::SelfTime), Some(5)));
    assert_eq!("".parse(), Ok(View::default()));
    assert_eq!("+buckets,-tree".parse::<View>(), "-tree,default,buckets".parse());
    assert!("all".parse::<View>().unwrap().shows(Part::Warmup));
}

#[test]
fn a_bad_view_gets_the_nearest_choice() {
    for (view, message) in [
        ("tree,thraeds", r#"unknown part "thraeds"; did you mean "threads"?"#),
        ("alloc", r#"unknown part "alloc"; did you mean "allocations"?"#),
        ("sort=cals", r#"unknown order "cals"; did you mean "calls"?"#),
        ("row=5", r#"unknown option "row"; did you mean "rows"?"#),
        ("total", r#""total" is an order of rows; did you mean "sort=total"?"#),
        ("rows=0", r#""0" is not a number of rows; write "rows=50" or "rows=all""#),
    ] {
        assert_eq!(view.parse::<View>().unwrap_err().to_string(), message);
    }
}

#[test]
fn peaks_come_in_any_order_and_spelling() {
    let both = Peak { flops_per_second: Some(1.5e12), bytes_per_second: Some(200e9) };
    for text in [
        "1.5 TFLOP/s, 200 GB/s",
        " 200gb/s;1.5tflops\r\n",
        "1500 GFLOPS 0.2 TB/sec",
        "1.5e12 flop/s, 2E+11 bytes/s",
        "1,500 GFLOP/s,200,000 MB/s",
    ] {
        assert_eq!(text.parse(), Ok(both), "{text}");
    }
    let only = Peak { flops_per_second: None, bytes_per_second: Some(2048.0) };
    assert_eq!("2 KiB/s".parse(), Ok(only));
}

#[test]
fn a_bad_peak_names_its_cause() {
    for (peak, cause) in [
        ("1.5 TFLOP/s, 200", "200 has no unit"),
        ("1.5 TFOLP/s", r#"did you mean "TFLOP/s"?"#),
        ("1,5 TFLOP/s", "1 has no unit"),
        ("0 GB/s", "above zero"),
        ("1e999 GB/s", "finite"),
        ("1 GB/s, 2 GB/s", "bytes/s is given twice"),
        ("-1 GB/s", "is not a rate"),
        ("fast\n\x1b", r#""fast\n\u{1b}" is not a rate"#),
    ] {
        let message = peak.parse::<Peak>().unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn durations_need_a_unit() {
    let times = ["5s", " 4 MS ", "1.5 min", "2µs", "1e3ns", ".5 Hours"]
        .map(|text| parse_duration(text).unwrap().as_micros());
    assert_eq!(times, [5_000_000, 4_000, 90_000_000, 2, 1, 1_800_000_000]);
    for (text, cause) in [
        ("5", "\"5s\""),
        ("5 secnds", "\"seconds\""),
        ("-1s", "not a time"),
        ("1e30 s", "too long"),
    ] {
        assert!(parse_duration(text).unwrap_err().to_string().contains(cause), "{text}");
    }
}

#[test]
fn globs_agree_with_their_definition() {
    fn defined(pattern: &[char], label: &[char]) -> bool {
        match (pattern, label) {
            (['*', rest @ ..], _) => (0..=label.len()).any(|skip| defined(rest, &label[skip..])),
            ([wanted, rest @ ..], [next, after @ ..]) => {
                (*wanted == '?' || wanted == next) && defined(rest, after)
            }
            _ => pattern.is_empty() && label.is_empty(),
        }
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let mut word = |letters: &[char]| -> Vec<char> {
        (0..rng.usize(..7)).map(|_| *rng.choice(letters).unwrap()).collect()
    };
    for _ in 0..5000 {
        let (pattern, label) = (word(&['a', 'é', '*', '?']), word(&['a', 'é', '*']));
        let (shouted, text) =
            (String::from_iter(&pattern).to_uppercase(), String::from_iter(&label));
        assert_eq!(glob_matches(&shouted, &text), defined(&pattern, &label), "{shouted} {text}");
    }
    assert!(!glob_matches(&("*a".repeat(50) + "b"), &"a".repeat(500)));
}

#[test]
fn the_nearest_choice_is_the_fewest_edits_away() {
    assert_eq!(nearest(" ATTN.qvk", &["attn.out", "attn.qkv", "mlp"]), Some("attn.qkv"));
    assert_eq!(nearest("on", &[]), None);
}

#[test]
fn units_change_where_rounding_does() {
    let times = [0, 999, 1_000, 9_996, 999_499, 999_500, 1_200_000_000_000, u64::MAX];
    assert_eq!(
        times.map(|ns| units::duration(Duration::from_nanos(ns)).to_string()),
        ["0 ns", "999 ns", "1.00 us", "10.0 us", "999 us", "1.00 ms", "20.0 min", "585 y"]
    );
    assert_eq!(
        [7, 1_002_003, u64::MAX].map(|n| units::count(n).to_string()),
        ["7", "1,002,003", "18.4E"]
    );
    assert_eq!(
        [0.0, 0.0001, 0.4251, 0.9996, 1e9].map(|n| units::percent(n).to_string()),
        ["0.0%", "<0.1%", "42.5%", "100%", ">9999%"]
    );
    assert_eq!(
        [0.0, 0.001, 2.5, 48.0, 999.7].map(|n| units::amount(n).to_string()),
        ["0", "<0.01", "2.50", "48", "1.00k"]
    );
}
