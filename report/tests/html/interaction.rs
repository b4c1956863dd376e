//! Zooming, sorting and searching, by mouse and by keyboard.

use serde_json::Value;

use crate::{
    page::{Page, with_page},
    samples,
};

const ROOTS: &str = "#tree [aria-level='1'] th";
const SELECTED: &str = "#tree [aria-selected=true] th";

/// The colour in the middle of a row of the flame graph, clear of its label.
fn flame_pixel(page: &mut Page, across: f64, row: u32) -> Value {
    let pixel = format!(
        "canvas => {{
            const copy = new OffscreenCanvas(1, 1).getContext('2d');
            copy.drawImage(canvas, -Math.round(canvas.width * {across}), -26 * {row} - 4);
            return [...copy.getImageData(0, 0, 1, 1).data];
        }}"
    );
    page.each("#tree canvas", &pixel).remove(0)
}

#[test]
fn the_mouse_zooms_sorts_and_searches() {
    with_page("mouse", &samples::trainer(), |page| {
        // Of 2,075 ms, load takes the first 150, embed 100, forward 600 and backward 1,100.
        let [forward, backward] = [0.3, 0.7].map(|across| flame_pixel(page, across, 1));
        assert_ne!(forward, backward);
        let place = page.place("#tree canvas", "", (0.3, 1.5 / 4.0));
        page.hover(place);
        assert!(
            page.text("#tooltip")
                .starts_with("forward of all elapsed time 28.9% attributed 600 ms calls 100")
        );
        page.click_at(place);
        assert_eq!(page.text("#tree .where span"), "forward: 600 ms in view");
        assert_eq!(page.text(SELECTED), "forward");
        assert_eq!(flame_pixel(page, 0.7, 1), forward);
        page.drag([place[0] + 700.0, place[1]], place);
        assert_eq!(flame_pixel(page, 0.7, 1), backward, "dragging pans");
        page.click("#tree button", "Reset zoom");
        assert_eq!(page.text("#tree .where span"), "forward");
        let place = page.place("#tree canvas", "", (0.5, 0.5));
        page.ctrl_wheel(place, -50);
        assert_eq!(page.text("#tree .where span"), "forward: 1.26 s in view");
        page.click("#tree button", "Reset zoom");

        let as_recorded = ["load", "embed", "forward", "backward", "optimise"];
        let by_total = ["backward", "forward", "load", "optimise", "embed"];
        assert_eq!(page.texts(ROOTS), as_recorded);
        page.click("#tree thead button", "total");
        assert_eq!(page.texts(ROOTS), by_total);
        page.click("#tree thead button", "total");
        assert!(page.texts(ROOTS).iter().rev().eq(by_total));
        assert_eq!(
            page.texts("#tree [aria-level='3'] th")[..3],
            ["norm", "gemm [2 keys]", "(other)"]
        );
        page.click("#tree thead button", "total");
        assert_eq!(page.texts(ROOTS), as_recorded);

        page.click("#tree button", "Collapse all");
        assert_eq!(page.texts("#tree tbody th"), as_recorded);
        page.click("#tree .toggle", "");
        assert_eq!(page.texts("#tree [aria-level='2'] th"), ["layer [4 keys]", "(other)"]);

        page.click("#tree button", "Every key");
        page.click("#tree input", "");
        page.type_in(" 64X512 ");
        assert_eq!(page.text("#tree .found"), "2 matches");
        let gemm = "gemm [64x512x256]";
        let found = ["forward", "layer [2]", gemm, "backward", "layer [2]", gemm];
        assert_eq!(page.texts("#tree tbody th"), found);
        assert_ne!(flame_pixel(page, 0.3, 1), forward, "what does not match is faded");

        page.click("#hotspots tbody tr:has([title=optimise]) td", "");
        assert!(page.text("#hotspots .detail").starts_with("optimise min 1.00 ms"));
        let tail = page.place("#hotspots .plot", "", (0.95, 0.5));
        page.hover(tail);
        assert!(page.text("#tooltip").ends_with("to 26.0 ms calls 1"));
    });
}

#[test]
fn the_keyboard_alone_does_the_same() {
    with_page("keyboard", &samples::trainer(), |page| {
        page.press("/ n o r m");
        assert_eq!(page.texts("#tree mark"), ["norm", "norm"]);
        page.press("Escape");
        assert_eq!(page.text("#tree .found"), "");

        page.tab_to("#tree .strip");
        page.press("ArrowDown ArrowDown ArrowRight");
        assert!(page.text("#tooltip").starts_with("embed Looks up the tokens."));
        page.press("ArrowRight ArrowDown Enter");
        assert_eq!(page.text("#tree .where span"), "forward › layer [4 keys]: 520 ms in view");
        page.press("+");
        assert_eq!(page.text("#tree .where span"), "forward › layer [4 keys]: 260 ms in view");
        page.press("ArrowUp Escape");
        assert_eq!(page.text("#tree .where span"), "forward");

        page.tab_to("#tree table");
        assert_eq!(page.text(SELECTED), "forward");
        page.press("ArrowLeft ArrowDown ArrowRight ArrowRight Enter");
        assert_eq!(
            page.text("#tree .where span"),
            "backward › layer [4 keys] › gemm [2 keys]: 840 ms in view"
        );
        page.press("ArrowLeft");
        assert_eq!(page.text(SELECTED), "layer [4 keys]");
        page.press("End");
        assert_eq!(page.text(SELECTED), "optimise");
        page.press("Tab Enter");
        assert_eq!(page.texts(ROOTS), ["backward", "embed", "forward", "load", "optimise"]);
        page.press("ArrowRight Enter");
        assert_eq!(page.texts(ROOTS)[..3], ["backward", "forward", "load"]);

        page.tab_to("#hotspots table");
        page.press("ArrowDown ArrowDown");
        assert!(page.text("#hotspots .detail").starts_with("norm min 200 us"));
        page.tab_to("#hotspots .plot");
        page.press("Home");
        assert!(page.text("#tooltip").ends_with("calls 400"));
        page.tab_to("#steps .plot");
        page.press("End");
        assert_eq!(page.text("#tooltip"), "step 100 duration 45.0 ms");
    });
}
