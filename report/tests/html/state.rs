//! What the reader has chosen outlasts a reload, travels in a link, and can be undone by Back.

use serde_json::Value;

use crate::{
    browser::Kind,
    page::{Page, with_page},
    profiles, samples,
};

/// All that a reader sees, wherever the page is scrolled to.
fn appearance(page: &mut Page) -> (String, String, Vec<Value>) {
    let chosen =
        ":is([aria-pressed=true], [aria-selected=true], option:checked, input, [aria-sort$=ing])";
    let chosen = page.each(chosen, "node => node.value || node.textContent");
    (page.text("main"), page.drawn("main"), chosen)
}

#[test]
fn each_choice_is_in_the_address_and_back_undoes_it() {
    let choices: [&dyn Fn(&mut Page); 9] = [
        &|page| page.click("#tree button", "Every key"),
        &|page| page.click("#tree thead button", "calls"),
        &|page| page.click("#tree .toggle", ""),
        &|page| {
            let backward = page.label("#tree", "backward");
            page.click_at(backward);
        },
        &|page| page.press("/ g e m m"),
        &|page| page.click("#hotspots button", "By category"),
        &|page| page.click("#slowest tbody a", "step 4"),
        &|page| page.click("#operations button", "backward"),
        &|page| page.click("nav button", "Warm-up"),
    ];
    with_page("state", &profiles::warmed_up(), |page| {
        let mut steps = vec![(page.address(), appearance(page))];
        for choose in choices {
            choose(page);
            steps.push((page.address(), appearance(page)));
            assert_ne!(steps[steps.len() - 1].1, steps[steps.len() - 2].1, "{}", page.address());
        }
        page.reload();
        assert_eq!(appearance(page), steps.last().unwrap().1);
        for step in steps.iter().rev().skip(1) {
            page.travel(-1);
            assert_eq!(&(page.address(), appearance(page)), step);
        }
        page.travel(1);
        assert_eq!(appearance(page), steps[1].1);
        for (address, seen) in [&steps[4], &steps[8]] {
            page.visit(address);
            assert_eq!(&appearance(page), seen, "{address}");
        }
        assert!(page.is_in_view("#operations tbody th"), "a link opens where its sender was");
    });
}

#[test]
fn back_returns_to_where_a_link_was() {
    with_page("back", &samples::trainer(), |page| {
        page.click("#allocations a", "load");
        assert!(!page.is_in_view("#allocations tbody th"));
        page.travel(-1);
        assert!(page.is_in_view("#allocations tbody th"));
    });
}

#[test]
fn an_address_that_fits_nothing_shows_the_plain_report() {
    with_page("stale", &samples::trainer(), |page| {
        let (address, plain) = (page.address(), appearance(page));
        let stale = "at=nowhere&window=Warm-up&tree.view=gone&tree.graph=constructor&tree.row=a/b&tree.sort=-x\
                     &tree.zoom=NaN_1&tree.open=_x_-1_1e9&slowest.of=%E0%A4&__proto__=1&=&%";
        page.visit(&format!("{address}#{stale}"));
        assert_eq!(appearance(page), plain);
    });
}

#[test]
fn the_theme_is_the_systems_until_one_is_chosen_and_then_is_remembered() {
    with_page("theme", &samples::trainer(), |page| {
        let colors = |page: &mut Page| {
            (
                page.eval("getComputedStyle(document.body).backgroundColor"),
                page.each("canvas", "of => of.toDataURL()"),
            )
        };
        let system = colors(page);
        assert_eq!(system.0 == "rgb(14, 17, 23)", page.kind == Kind::Firefox, "its system is dark");
        page.click("#theme", "");
        let chosen = colors(page);
        assert!(chosen.0 != system.0 && chosen.1[0] != system.1[0]);
        page.reload();
        assert_eq!(colors(page).0, chosen.0);
    });
}
