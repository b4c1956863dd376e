//! Small screens, touch, the keyboard in the menu, and charts on paper.

use std::collections::BTreeSet;

use phasetime_report::Profile;

use crate::{
    browser::Kind,
    build::{Builder, MS},
    page::{Page, with_page},
    profiles, samples,
};

/// A phone, and a laptop that is zoomed to 200%.
const SMALL_SCREENS: [(u32, u32, u32); 2] = [(390, 800, 1), (640, 400, 2)];

#[test]
fn a_small_screen_hides_no_item_of_the_menu_and_nothing_spills() {
    with_page("small", &profiles::warmed_up(), |page| {
        for (width, height, density) in SMALL_SCREENS {
            page.resize(width, height, density);
            page.eval("scrollTo(0, 0)");
            page.take_picture(&format!("{width}-wide"));
            let is_whole = "item => {
                const { left, right, top, bottom } = item.getBoundingClientRect();
                return [left + 3, right - 3].every(x => document.elementFromPoint(x, (top + bottom) / 2) === item);
            }";
            assert_eq!(page.each("nav :is(a, button)", is_whole), [true; 13], "at {width}");
            let spill =
                "document.documentElement.scrollWidth - document.documentElement.clientWidth";
            assert!(page.in_every_view(spill).iter().all(|spill| spill == 0), "at {width}");
            page.click("#menu a", "Rates");
            assert!(page.is_in_view("#rates h2"));
        }
    });
}

/// Checks that no name in some rows is cut by the cell's edge, and that `count` of them differ.
#[track_caller]
fn assert_distinct(page: &mut Page, rows: &str, count: usize) {
    let is_inside = "name => name.getBoundingClientRect().right <= name.closest('th').getBoundingClientRect().right";
    assert!(
        page.each(&format!("{rows} .name"), is_inside).iter().all(|is_inside| is_inside == true)
    );
    let names: BTreeSet<_> = page.texts(&format!("{rows} .name")).into_iter().collect();
    assert_eq!(names.len(), count, "{names:#?}");
}

/// Eight shapes that differ in one side, and 32 names that part in too many places to show them all.
fn shapes() -> Profile {
    let mut run = Builder::new(1000 * MS);
    run.call("forward", 100 * MS);
    run.call("forward/layer", 90 * MS);
    let sides = |bits: u32, count| {
        (0..count).map(move |bit| if bits >> bit & 1 == 0 { "128" } else { "256" })
    };
    for (count, separator) in [(3, "x"), (5, ", a long and ever equal argument, ")] {
        for bits in 0..1 << count {
            let key = sides(bits, count).collect::<Vec<_>>().join(separator);
            let section = if count == 3 { "multiplication" } else { "launch" };
            run.call(&format!("forward/layer/{section}[{key}]"), MS);
        }
    }
    run.finish()
}

#[test]
fn names_that_must_be_shortened_still_differ() {
    with_page("long-names", &profiles::streams(), |page| {
        page.click("#tree button", "Every key");
        page.click("#tree button", "Device time");
        for width in [1280, 390] {
            page.resize(width, 800, 1);
            page.take_picture(&format!("kernels-{width}-wide"));
            let is_uncut = "cell => cell.getBoundingClientRect().right <= cell.closest('.grid').getBoundingClientRect().right";
            assert_eq!(page.each("#tree tr:first-child td.bar", is_uncut), [true], "at {width}");
            assert_distinct(page, "#devices [aria-level='2']", 4);
            assert_distinct(page, "#tree [aria-level='2']", 4);
        }
        page.eval("document.querySelector('#devices table').focus()");
        page.press("ArrowDown ArrowDown");
        assert_eq!(
            page.text("#devices .whole-name:not(:empty)"),
            format!("kernel [{}]", profiles::kernel_name(64, 3))
        );

        page.load("shapes", &shapes());
        page.click("#tree button", "Every key");
        assert_distinct(page, "#tree [aria-level='3']", 41);
        assert!(page.text("#tree tbody").contains("[128x256x128]"), "a shape stays whole");
    });
}

#[test]
fn a_tap_shows_figures_and_a_pinch_scales() {
    with_page("touch", &samples::trainer(), |page| {
        page.resize(390, 800, 2);
        let forward = page.label("#tree", "forward");
        page.tap(forward);
        assert!(
            page.text("#tooltip")
                .starts_with("forward of all elapsed time 28.9% attributed 600 ms")
        );
        assert_eq!(page.text("#tree .where span"), "forward");
        page.tap(forward);
        assert_eq!(page.text("#tree .where span"), "forward: 600 ms in view");

        let middle = page.place("#tree canvas", "", (0.5, 0.5));
        page.pinch(middle, 60.0, 180.0);
        assert_eq!(page.text("#tree .where span"), "forward: 200 ms in view");
        page.pinch(middle, 200.0, 100.0);
        assert_eq!(page.text("#tree .where span"), "forward: 400 ms in view");

        let slowest = page.place("#steps .alert", "", (0.5, 0.5));
        page.tap(slowest);
        assert_eq!(page.text("#tooltip"), "step 100 duration 45.0 ms");
        page.tap(slowest);
        assert!(page.is_in_view("#slowest canvas"));
        let bar = page.label("#steps", "backward");
        page.tap(bar);
        assert_eq!(page.text("#tooltip"), "backward 11.0 ms");
    });
}

#[test]
fn keys_in_the_menu_do_not_scroll_the_page() {
    with_page("menu", &samples::trainer(), |page| {
        page.eval(
            "(scrollTo(0, 1500), document.getElementById('theme').focus({ preventScroll: true }))",
        );
        page.press("Shift-Tab Shift-Tab Shift-Tab Shift-Tab Tab");
        assert_eq!(page.text(":focus"), "Rates");
        assert_eq!(page.eval("scrollY"), 1500);
        page.press("Enter Tab");
        assert!(page.is_in_view("#rates h2") && page.is_in_view("#rates :focus"));
    });
}

#[test]
fn paper_is_light_and_its_charts_keep_apart() {
    with_page("paper", &samples::trainer(), |page| {
        let mut prints = Vec::new();
        // Firefox starts in the dark theme, and Chromium in the light one.
        for (width, name) in [(1900, "wide"), (390, "narrow")] {
            page.resize(width, 900, 1);
            let Some(words) = page.print(name, "pdftotext", &["-bbox"]) else { return };
            assert_no_overlap(&String::from_utf8(words).unwrap());
            prints.push(page.print(name, "pdftoppm", &["-gray", "-r", "40", "-l", "1"]).unwrap());
            page.click(
                "#theme",
                if (page.kind == Kind::Firefox) == (width > 390) { "Light" } else { "Dark" },
            );
        }
        for pixels in prints {
            let share = |is_it: fn(u8) -> bool| {
                pixels.iter().filter(|&&gray| is_it(gray)).count() as f64 / pixels.len() as f64
            };
            let (paper, ink) = (share(|gray| gray > 230), share(|gray| gray < 150));
            assert!(paper > 0.7 && (0.003..0.1).contains(&ink), "{paper} is paper, and {ink} ink");
        }
    });
}

/// Checks the boxes of words, as `pdftotext -bbox` lists them for each sheet.
fn assert_no_overlap(listing: &str) {
    assert!(listing.contains(">p50<") && listing.contains(">FLOP/byte<"), "the charts are there");
    for sheet in listing.split("<page ").skip(1) {
        let edges =
            |line: &str| -> Vec<f64> { line.split('"').filter_map(|of| of.parse().ok()).collect() };
        let words: Vec<_> = sheet
            .lines()
            .filter(|line| line.contains("<word "))
            .map(|line| (line, edges(line)))
            .collect();
        for (at, (line, one)) in words.iter().enumerate() {
            assert!(one[2] < 595.0, "{line} is off the sheet");
            for (other_line, other) in &words[..at] {
                let shared =
                    |axis: usize| one[axis + 2].min(other[axis + 2]) - one[axis].max(other[axis]);
                // A label with an outline is printed twice.
                let is_outline =
                    line.split('>').nth(1) == other_line.split('>').nth(1) && one[0] == other[0];
                assert!(
                    is_outline || shared(0) < 2.0 || shared(1) < 3.0,
                    "{line} overlaps {other_line}"
                );
            }
        }
    }
}
