//! A figure with one name has one value, in every format and in `check`.
//!
//! Each format is read back into one ledger, under the names that the manual gives its figures.

mod exports;
mod json;
mod ledger;
mod page;
mod printed;

use std::collections::BTreeMap;

use fastrand::Rng;
use phasetime_report::{Profile, TextOptions, View};

use crate::samples::{Builder, MS, PLAIN, data_of_page, merged, random_window, seeds, trainer};
use ledger::Ledger;

const PARTS: &str = "findings causes steps slowest tree paths hotspots buckets categories keys operations \
                     rates devices counters allocations threads processes";
const ORDERS: &str = "total self cpu elapsed calls mean max name declared";
/// The manual gives this limit for a view that sets none.
const MOST_MARKDOWN_ROWS: usize = 30;

fn random_view(rng: &mut Rng) -> String {
    let mut words: Vec<_> = PARTS.split(' ').filter(|_| rng.bool()).map(String::from).collect();
    if rng.u8(..4) > 0 {
        words.push(format!("sort={}", rng.choice(Vec::from_iter(ORDERS.split(' '))).unwrap()));
    }
    if rng.bool() {
        words.push(format!("rows={}", rng.usize(1..8)));
    }
    words.join(",")
}

fn random_profile(rng: &mut Rng) -> Profile {
    let bits = rng.choice([12, 24, 36, 48]).unwrap();
    match rng.u8(..8) {
        0 => merged([trainer(), random_window(rng, bits, &PLAIN)]),
        _ => random_window(rng, bits, &PLAIN),
    }
}

/// Reads every format, and text and Markdown under each of the views.
fn read_everything(profile: &Profile, views: &[String], case: &str) -> Ledger {
    let mut ledger = Ledger::new(case);
    for words in views {
        // A column that the width leaves out could not be compared.
        let view = crate::samples::with(words.parse().unwrap(), |view: &mut View| {
            view.every_column = true
        });
        let text = profile.to_text(&TextOptions { view, ..TextOptions::default() });
        let (in_text, in_markdown) =
            (printed::from_text(&text), printed::from_markdown(&profile.to_markdown_with(view)));
        let [rows_in_text, rows_in_markdown] = [&in_text, &in_markdown].map(printed::Report::rows);
        assert_eq!(rows_in_text.len(), rows_in_markdown.len(), "{case}, view {words}:\n{text}");
        for (ours, theirs) in rows_in_text.iter().zip(&rows_in_markdown) {
            let is_cut = view.rows.is_none() && ours.1.len() > MOST_MARKDOWN_ROWS;
            assert!(is_cut || ours == theirs, "{case}, view {words}: {ours:?} and {theirs:?}");
        }
        in_text.enter("text", &mut ledger);
        in_markdown.enter("Markdown", &mut ledger);
    }
    json::read(profile, &mut ledger);
    page::read(profile, &mut ledger);
    exports::read_csv(profile, &mut ledger);
    exports::read_prometheus(profile, &mut ledger);
    exports::read_budgets(profile, &mut ledger);
    ledger
}

#[test]
fn a_figure_has_one_value_on_random_profiles_and_views() {
    let mut confirmed = BTreeMap::new();
    for seed in seeds(50) {
        let rng = &mut Rng::with_seed(seed);
        let profile = random_profile(rng);
        let views = ["all,rows=all".to_owned(), random_view(rng), random_view(rng)];
        for subject in read_everything(&profile, &views, &format!("seed {seed}")).confirmed() {
            *confirmed.entry(subject).or_insert(0) += 1;
        }
    }
    // A parser that found nothing would agree with everything, so each format must have confirmed
    // each kind of row.
    for (format, kinds) in [
        ("text", "section path tree cause phase step slow category key kernel host counter thread"),
        (
            "Markdown",
            "section path tree cause phase step slow category key kernel host counter thread",
        ),
        ("page", "section path tree cause phase slow category key kernel host counter thread"),
        ("JSON", "section cause phase step slow category key kernel host counter thread process"),
        ("CSV", "section path step counter"),
        ("Prometheus", "section elsewhere key step counter"),
        ("check", "section step counter"),
    ] {
        for kind in kinds.split(' ') {
            let count = confirmed.get(&(format, kind.to_owned())).unwrap_or(&0);
            assert!(*count >= 20, "only {count} figures of a {kind} in {format} were compared");
        }
    }
}

#[test]
fn a_figure_has_one_value_on_recorded_profiles() {
    for (name, text) in crate::version_1::FILES {
        let mut profile = Profile::from_json(text).unwrap();
        profile.warmup = None;
        // Rows are matched by name, and the threads of a pool share theirs.
        (1..).zip(&mut profile.threads).for_each(|(n, thread)| thread.name += &format!("-{n}"));
        assert!(!read_everything(&profile, &["all,rows=all".into()], name).confirmed().is_empty());
    }
}

/// Text takes the tree of every key whole, and the other formats take it in pieces.
#[test]
fn a_figure_has_one_value_in_a_tree_of_many_pieces() {
    const LAYERS: u64 = 100;
    let mut run = Builder::default();
    run.external("upload", &[MS]);
    // The only future is in the first piece, and every child is in a later piece than its parent.
    run.root("request", &[MS]);
    run.0.records[1].figures.waiting_ns = MS;
    let layers = (0..LAYERS).map(|key| run.calls(None, "layer", Some(key.into()), &[MS + key]));
    let layers = Vec::from_iter(layers);
    for (key, layer) in (1..).zip(layers) {
        run.calls(Some(layer), "matmul", None, &[key]);
    }
    let profile = run.0;

    let confirmed = read_everything(&profile, &["all,rows=all".into()], "pieces").confirmed();
    for format in ["page", "CSV"] {
        let paths = confirmed.iter().filter(|(of, kind)| *of == format && kind == "path");
        assert!(paths.count() as u64 > 2 * LAYERS, "{format}");
    }
    let page = profile.to_html();
    let (_, paths) = data_of_page(&page).split_once(r#""title":"Paths""#).unwrap();
    assert!(paths.split_once("flames").unwrap().0.contains(r#""title":"busy""#));

    let own = (0..LAYERS).map(|key| format!("layer [{key}] {}\n", MS - 1));
    let under = (0..LAYERS).map(|key| format!("layer [{key}];matmul {}\n", key + 1));
    let lines = String::from_iter(own.chain(under));
    assert_eq!(profile.to_folded(), format!("request {}\n{lines}", 2 * MS));
}
