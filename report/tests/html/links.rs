//! Every name leads to the thing that it names, and leaves it in view.

use std::num::NonZeroU64;

use phasetime_report::model::{Lane, Trace, TraceEvent};

use crate::{
    build::{Builder, MS, US},
    page::{Page, with_page},
    profiles, samples,
};

/// The path of the row that is selected in the tree, which must be in view.
#[track_caller]
fn shown_path(page: &mut Page) -> String {
    assert!(page.is_in_view("#tree [aria-selected=true] th"));
    page.text("#tree .where span")
}

fn chosen(page: &mut Page, part: &str) -> String {
    page.texts(&format!("{part} :is([aria-pressed=true], option:checked)")).join(", ")
}

/// Follows a link of the first finding whose text holds `words`.
#[track_caller]
fn follow_finding(page: &mut Page, words: &str, link: &str) {
    let findings = page.each(".findings li", "node => node.textContent");
    let position = findings.iter().position(|text| text.as_str().unwrap().contains(words));
    let position = position.unwrap_or_else(|| panic!("no {words} in {findings:#?}"));
    page.click(&format!(".findings li:nth-child({}) a", position + 1), link);
}

#[test]
fn a_finding_shows_its_very_row() {
    with_page("findings", &samples::trainer(), |page| {
        // Neither a search nor a fold may hide it.
        page.press("/ l o a d");
        page.click("#tree button", "Collapse all");
        for pass in ["backward", "forward"] {
            follow_finding(page, &format!("{pass}/layer [2]"), "Show in tree");
            assert_eq!(shown_path(page), format!("{pass} › layer [2]"));
            assert_eq!(page.texts("#tree mark"), [""; 0]);
        }
        page.click(".findings p a", "backward/layer [2]");
        assert_eq!(shown_path(page), "backward › layer [2]");

        page.load("streams", &profiles::streams());
        follow_finding(page, "stream 3", "Show in tree");
        assert_eq!(shown_path(page), "backward");
        assert_eq!(chosen(page, "#tree"), "Keys summed, Device time");
        follow_finding(page, "stream 3", "Show queue");
        assert!(chosen(page, "#devices").starts_with("Device stream 3"));
        assert!(page.is_in_view("#devices .tiles"));

        page.load("hot-function", &samples::compiler());
        follow_finding(page, "unify", "Show function");
        assert_eq!(page.text("#functions .where span"), "main › check › app::unify");
        assert!(page.is_in_view("#functions [aria-selected=true] th"));

        // The threads of a pool share a name, and here the busiest is the last of them.
        let mut pool = Builder::new(400 * MS);
        pool.call("render", 400 * MS);
        for (worker, ns) in [("a", 70 * MS), ("b", 90 * MS), ("c", 380 * MS)] {
            pool.on(worker).call("render/tile", ns);
        }
        pool.profile.threads[1..].iter_mut().for_each(|thread| thread.name = "worker".into());
        page.load("unbalanced", &pool.finish());
        follow_finding(page, "unbalanced", "Show thread");
        assert!(page.text("#threads [aria-selected=true]").starts_with("worker 380 ms"));
        assert_eq!(page.texts("#threads mark"), [""; 0]);

        page.load("straggler", &profiles::ranks(64));
        follow_finding(page, "Straggler", "Show process");
        assert_eq!(page.text("#processes [aria-selected=true] th"), "rank 1");
        assert!(page.is_in_view("#processes [aria-selected=true] th"));
    });
}

#[test]
fn names_in_a_finding_are_links_and_its_other_words_are_not() {
    let mut run = Builder::new(100 * MS);
    let phases = [("f(x) + *y", 8 * MS), ("step", MS), ("next", 10 * US), ("see", 10 * US)];
    run.steps(10, 10 * MS, &phases);
    with_page("sentences", &run.finish(), |page| {
        let first = page.each(".findings p", "node => node.textContent").remove(0);
        let words = "f(x) + *y takes 80.0% of a step. 80.0 ms of 100 ms; next is step with";
        assert!(first.as_str().unwrap().starts_with(words), "{first}");
        assert_eq!(page.texts(".findings li:first-child p a"), ["f(x) + *y", "step"]);
        page.click(".findings p a", "step");
        assert_eq!(shown_path(page), "step");
    });
}

#[test]
fn a_path_leads_to_itself_and_not_to_a_namesake() {
    let mut run = Builder::new(100 * MS);
    run.steps(10, 10 * MS, &[("log", MS), ("draw", 8 * MS), ("both", MS)]);
    run.calls("draw/log", &[(10, 7 * MS)]);
    let slashed = run.section("both");
    let mut profile = run.finish();
    profile.sections[slashed].label = "draw/log".into();
    with_page("namesakes", &profile, |page| {
        for table in ["#steps", "#slowest .view"] {
            page.click(&format!("{table} [title=log] a"), "");
            assert_eq!(shown_path(page), "log", "from {table}");
        }
        page.click("#hotspots [title='draw/log'] a", "");
        assert_eq!(shown_path(page), "draw/log");
        page.click("#hotspots [title=log] a", "");
        assert_eq!(shown_path(page), "draw › log", "a section leads to its widest path");
    });
}

#[test]
fn a_name_in_any_table_leads_to_its_path() {
    with_page("names", &samples::trainer(), |page| {
        page.click("#hotspots tbody a", "norm");
        assert_eq!(shown_path(page), "backward › layer [4 keys] › norm", "the wider of its paths");
        assert_eq!(page.texts("#tree mark"), ["norm", "norm"]);
        page.click("#tree .where a", "Show in Sections");
        assert!(page.text("#hotspots .detail").starts_with("norm min"));

        let links = [
            ("#steps", "embed", "embed"),
            ("#slowest", "optimise", "optimise"),
            ("#operations", "3", "forward › layer [3]"),
            ("#keys", "64x512x256", "backward › layer [2] › gemm [64x512x256]"),
            ("#rates", "gemm", "backward › layer [4 keys] › gemm [2 keys]"),
            ("#counters", "forward", "forward"),
            ("#allocations", "load", "load"),
        ];
        for (part, name, path) in links {
            page.click(&format!("{part} tbody a"), name);
            assert_eq!(shown_path(page), path, "{name} in {part}");
        }
        let bar = page.label("#steps", "backward");
        page.click_at(bar);
        assert_eq!(shown_path(page), "backward");

        page.load("kernels", &profiles::streams());
        let queue = page.label("#devices", "stream 2");
        page.click_at(queue);
        assert!(chosen(page, "#devices").starts_with("Device stream 2"));
        let kernel = format!("kernel [{}]", profiles::kernel_name(128, 3));
        page.click(&format!("#devices [title='{kernel}'] a"), "");
        assert_eq!(shown_path(page), format!("forward › {kernel} (dev)"));
        assert_eq!(chosen(page, "#tree"), "Every key, Device time");
    });
}

/// Through CUPTI, a kernel is a section of its own, whose description is its whole name.
#[test]
fn a_cuda_kernel_leads_to_the_section_that_launched_it() {
    let (label, whole) = ("Kernel2<GemmUniversal<MmaMultis… #rqb", profiles::kernel_name(64, 3));
    let mut run = Builder::new(100 * MS);
    run.steps(10, 10 * MS, &[("forward", 3 * MS), ("backward", 7 * MS)]);
    run.device("cuda:0 stream 13", "cupti", 0);
    run.launch(&format!("forward/{label}"), 10, 0, MS);
    run.launch(&format!("backward/{label}"), 10, 0, 2 * MS);
    let section = run.section(label);
    run.profile.sections[section].description = Some(whole.clone());
    with_page("cuda", &run.finish(), |page| {
        for (part, launcher) in [("#devices", "forward"), ("#hotspots", "backward")] {
            page.click(&format!("{part} tbody a"), "#rqb");
            assert_eq!(shown_path(page), format!("{launcher} › {label} (dev)"));
            assert_eq!(chosen(page, "#tree"), "Device time");
            assert_eq!(page.text("#tree .whole-name"), format!("{label}\n{whole}"));
        }
    });
}

#[test]
fn no_link_is_a_dead_end() {
    let dead_ends = "[...document.querySelectorAll('main a')].map(link => {
        link.dispatchEvent(new Event('pointerover'));
        const at = new URLSearchParams(link.hash.slice(1)).get('at');
        return [link.textContent, link.hash !== addressOf(stateWith({})) && document.getElementById(partOf(at)) != null];
    })";
    let others =
        [samples::gpu_trainer(), samples::server(), samples::compiler(), profiles::ranks(3)];
    with_page("links", &samples::trainer(), |page| {
        let mut links = 0;
        for next in others.iter().map(Some).chain([None]) {
            for link in page.in_every_view(dead_ends).iter().flat_map(|of| of.as_array().unwrap()) {
                assert_eq!(link[1], true, "{link}");
                links += 1;
            }
            next.into_iter().for_each(|profile| page.load("more-links", profile));
        }
        assert!(links > 100, "{links}");
    });
}

#[test]
fn a_step_that_waits_shows_for_what_and_which_polls_are_its_own() {
    let mut run = Builder::new(100 * MS);
    run.steps(1, 50 * MS, &[("query", 10 * MS)]);
    let mut profile = run.finish();
    let step = profile.steps.slowest.as_mut().unwrap();
    (step.start_ns, step.waiting_ns, step.phases[0].waiting_ns) = (10 * MS, 40 * MS, 40 * MS);
    let poll = |task, start_ms| TraceEvent {
        task: NonZeroU64::new(task),
        ..profiles::event(Lane::Thread(0), None, start_ms, 5)
    };
    let events = vec![poll(1, 10), poll(2, 30), poll(1, 55), poll(2, 70)];
    profile.trace = Some(Trace { events, overwritten: 0 });
    with_page("async-step", &profile, |page| {
        let drawn = page.drawn("#slowest");
        assert!(drawn.starts_with("step 1 50.0 ms query 100% 0 ms"), "{drawn}");
        assert!(drawn.contains("step 1 5.00 ms step 5.00 ms step 1 5.00 ms"), "{drawn}");
    });
}

#[test]
fn a_step_opens_in_a_timeline_with_numbers_and_an_axis() {
    with_page("frames", &profiles::frames(20), |page| {
        let traced = "main: steps  step 17 50.0 ms main  physics draw 46.0 ms 0 ms 10 ms 20 ms";
        let ways: [&dyn Fn(&mut Page); 5] = [
            &|page| page.click("#steps .alert", ""),
            &|page| page.click("#steps .link", "step 17"),
            &|page| page.click("#slowest tbody a", "step 17"),
            &|page| follow_finding(page, "slowest steps", "Show step"),
            &|page| {
                let name = page.label("#steps", "step 17");
                page.click_at(name);
            },
        ];
        for open in ways {
            page.click("#slowest tbody a", "step 2");
            let drawn = page.drawn("#slowest");
            assert!(
                drawn.starts_with("step 2 10.0 ms physics 40.0% draw 60.0% 0 ms 2 ms"),
                "{drawn}"
            );
            assert!(page.text("#slowest .view .caption").contains("The trace does not reach back"));
            open(page);
            let drawn = page.drawn("#slowest");
            assert!(drawn.starts_with(traced), "{drawn}");
            assert!(page.is_in_view("#slowest canvas"));
        }
        let draw = page.label("#slowest", "draw");
        page.click_at(draw);
        page.click("#slowest .where a", "Show draw");
        assert_eq!(shown_path(page), "draw");

        // The last step is not among the slowest, so only the trace has it.
        page.eval("document.querySelector('#steps .plot').focus()");
        page.press("End Enter");
        let drawn = page.drawn("#timeline");
        assert!(drawn.starts_with("main: steps  step 30 10.0 ms"), "{drawn}");
        assert!(drawn.contains("430 ms 432 ms"), "{drawn}");
        assert!(page.is_in_view("#timeline canvas"));

        page.load("untraced-frames", &profiles::frames(0));
        page.click("#steps .alert", "");
        assert!(page.drawn("#slowest").starts_with("step 17 50.0 ms physics 8.0% draw 92.0% 0 ms"));
    });
}
