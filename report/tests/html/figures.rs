//! Figures that could mislead: each has one value, and says what it is of.

use phasetime_report::Profile;
use serde_json::json;

use crate::{page::with_page, profiles, samples};

#[test]
fn a_future_that_waits_fills_the_graph_and_its_cancelled_calls_are_explained() {
    with_page("service", &profiles::service(), |page| {
        assert_eq!(page.drawn("#tree"), "all elapsed time 10.0 s request 10.0 s query 9.98 s");
        assert!(page.row("#tree", "query").starts_with("query async 9.98 s 200 4 "));
        assert!(page.text("#tree .legend").contains("cancelled : calls that were dropped before"));
        page.click("#tree button", "CPU time");
        assert!(page.drawn("#tree").ends_with("query 2.00 ms render 20.0 ms"));
    });
}

#[test]
fn a_box_has_the_first_figure_of_its_row_and_a_sleeping_thread_is_not_busy() {
    with_page("pipeline", &profiles::pipeline(), |page| {
        let graphs = [
            ("Elapsed time", "attributed", "731 ms", "730 ms"),
            ("CPU time", "total CPU", "2.10 s", "2.10 s"),
        ];
        for (graph, heading, frame, row) in graphs {
            page.click("#tree button", graph);
            assert!(page.drawn("#tree").ends_with(&format!("frame {frame} row {row}")), "{graph}");
            assert!(page.text("#tree thead").starts_with(&format!("path {heading} calls total")));
            assert!(
                page.row("#tree", "frame").starts_with(&format!("frame attached {frame} 1 731 ms"))
            );
            assert!(page.row("#tree", "row").starts_with(&format!("row {row} 300 2.18 s")));
        }
        let headings = "thread split time CPU blocked preempted CPU of wall";
        assert!(page.text("#threads thead").starts_with(headings));
        assert_eq!(page.row("#threads", "main"), "main 731 ms 1.00 ms 730 ms 0.1% 1");
        let split = page.each(
            "#threads tbody tr:first-child rect",
            "bar => Math.round(bar.getAttribute('width'))",
        );
        assert_eq!(split, [0, 96, 0], "CPU, blocked and preempted");
    });
}

#[test]
fn every_share_names_its_base() {
    let shares_without_base = "[...document.querySelectorAll('.table')].flatMap(table => {
        const explained = [...table.querySelectorAll('.legend b')].map(node => node.textContent);
        const headings = [...table.querySelectorAll('thead th')].map(node => node.textContent);
        const shares = [...table.querySelectorAll('td')].filter(cell => cell.textContent.endsWith('%'));
        return shares.map(cell => [headings[cell.cellIndex], explained.includes(headings[cell.cellIndex])]);
    })";
    let others = [
        samples::gpu_trainer(),
        samples::server(),
        samples::compiler(),
        profiles::service(),
        profiles::pipeline(),
    ];
    with_page("shares", &samples::trainer(), |page| {
        let mut seen = std::collections::BTreeSet::new();
        for next in others.iter().map(Some).chain([None]) {
            for share in
                page.in_every_view(shares_without_base).iter().flat_map(|of| of.as_array().unwrap())
            {
                assert_eq!(share[1], true, "{share} has no base");
                seen.insert(share[0].to_string());
            }
            next.into_iter().for_each(|profile| page.load("more-shares", profile));
        }
        assert!(seen.len() >= 15 && !seen.contains("\"share\""), "{seen:?}");
    });
}

#[test]
fn a_merged_page_says_so_and_keeps_the_numbers_of_its_steps() {
    let merged = profiles::ranks(64);
    // A file of version 1 does not number its steps, and its warm-up counts those of all ranks.
    let mut old: Profile = profiles::ranks(2);
    old.steps.history.spans.iter_mut().for_each(|span| span.first = 0);
    old.warmup.get_or_insert_default().steps.count = 10;
    with_page("ranks", &merged, |page| {
        assert!(page.text("header").starts_with("Profile merged merged from 64 processes"));
        assert!(
            page.text("main > .notes").starts_with("Calls and times are summed over 64 processes")
        );
        assert_eq!(
            page.each(".findings strong", "node => node.textContent")[0],
            "Straggler: rank 1."
        );
        assert!(page.row("#processes", "forward").ends_with("rank 0 rank 1"));
        assert_eq!(page.row("#processes", "rank 63"), "rank 63 300 ms 25 6 10.4 ms");
        for profile in [None, Some(&old)] {
            profile.into_iter().for_each(|old| page.load("old-ranks", old));
            page.eval("document.querySelector('#steps .plot').focus()");
            let ends = ["Home", "End"].map(|key| {
                page.press(key);
                page.text("#tooltip strong")
            });
            assert_eq!(json!(ends), json!(["step 6", "step 30"]));
            assert!(page.text("#steps .plot").contains("step 17 of rank 1: 38.0 ms"));
        }
    });
}
