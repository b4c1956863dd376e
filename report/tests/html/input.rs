//! Profiles that are awkward to show: markup in their text, and very many paths.

use phasetime_report::{
    Profile,
    model::{Key, Lane, MAX_DEPTH, Trace, TraceEvent},
};

use crate::{
    build::{Builder, MS, US},
    page::with_page,
    samples,
};

const MARKUP: &str = r#"</script><!--<script>"'`&amp;<img src=x onerror=console.log(1)>{data}\"#;

/// Puts markup after every text that a user can give.
fn with_markup(mut profile: Profile) -> Profile {
    let mark = |text: &mut String| text.push_str(MARKUP);
    profile.title = Some(MARKUP.into());
    profile.metadata.insert(MARKUP.into(), format!("{MARKUP}\n\u{202e}\u{1b}[31m\0"));
    let run = &mut profile.run;
    [&mut run.program, &mut run.cpu, &mut run.build, &mut run.clock].into_iter().for_each(mark);
    for section in &mut profile.sections {
        mark(&mut section.label);
        mark(section.description.get_or_insert_default());
        section.category.iter_mut().for_each(mark);
    }
    for counter in &mut profile.counters {
        mark(&mut counter.label);
        mark(counter.unit.get_or_insert_default());
        mark(counter.description.get_or_insert_default());
    }
    for key in profile.paths.iter_mut().filter_map(|path| path.key.as_mut()) {
        if !matches!(key, Key::Int(_)) {
            *key = Key::Text(format!("{key}{MARKUP}"));
        }
    }
    profile.threads.iter_mut().for_each(|thread| mark(&mut thread.name));
    for device in &mut profile.devices {
        [&mut device.name, &mut device.method].into_iter().for_each(mark);
    }
    for step in profile.steps.kept_mut() {
        step.label = Some(format!("route{MARKUP}"));
        step.phases.iter_mut().for_each(|phase| mark(&mut phase.label));
    }
    let event = TraceEvent {
        lane: Lane::Thread(0),
        path: Some(0),
        start_ns: 0,
        duration_ns: MS,
        task: None,
    };
    profile.trace = Some(Trace { events: vec![event], overwritten: 0 });
    profile
}

#[test]
fn markup_in_users_text_stays_text() {
    with_page("markup", &with_markup(samples::trainer()), |page| {
        let profiles = [samples::trainer(), samples::gpu_trainer(), samples::server()];
        let expected = [["cache_miss", "64x512x256"], ["queue", "timestamps"], ["worker 1", "dot"]];
        for (profile, names) in profiles.into_iter().zip(expected) {
            let has_steps = profile.steps.count > 0;
            page.load("markup", &with_markup(profile));
            // A name that is too long for its cell is whole in the cell's title.
            let titles = "[...document.querySelectorAll('[title]')].map(node => node.title).join()";
            let text = page.in_every_view(&format!("document.body.innerText + {titles}"));
            let text: String = text.iter().map(|text| text.as_str().unwrap()).collect();
            assert!(names.iter().all(|name| text.contains(&format!("{name}{MARKUP}"))), "{text}");
            assert_eq!(text.contains(&format!("[route{MARKUP}]")), has_steps, "{text}");
            assert_eq!(page.text("h1"), MARKUP);
            assert!(text.contains(r"\n\u{202e}\u{1b}[31m\u{0}"));
            let event = page.place("#timeline canvas", "", (0.5, 0.85));
            page.hover(event);
            assert_eq!(page.text("#tooltip").matches(MARKUP).count(), 2, "name and description");
            assert_eq!(
                page.eval("[document.scripts.length, document.images.length].join()"),
                "2,0"
            );
        }
        page.press("/");
        page.type_in(&format!("dot{MARKUP}"));
        assert_eq!(page.text("#tree .found"), "1 match");
        page.click("#threads a", "dot");
        let address = page.address();
        assert!(!address.contains(['<', '>', '"', '\'', '`', ' ', '\\']), "{address}");
        page.visit(&address);
        assert!(page.text("#tree .where span").ends_with(&format!(" › dot{MARKUP}")));
    });
}

#[test]
fn the_page_forbids_itself_requests() {
    with_page("policy", &samples::trainer(), |page| {
        // A data URL goes nowhere, and only the policy would refuse it.
        page.eval(
            "new Promise((done, fail) => {
            addEventListener('securitypolicyviolation', done);
            fetch('data:,').then(() => fail('fetched'), () => {});
        })",
        );
        let complaints = page.complaints();
        assert!(complaints.iter().any(|text| text.contains("refused")), "{complaints:?}");
    });
}

/// Each request has its own key, and a query under it. Request 777 is the slowest by far.
fn requests(paths: u64) -> Profile {
    let mut run = Builder::new(paths * MS);
    let mut random = fastrand::Rng::with_seed(1);
    for request in 0..paths / 2 {
        let ns = if request == 777 { 900 * MS } else { random.u64(100 * US..300 * US) };
        run.calls(&format!("request[{request}]"), &[(2, ns), (1, ns / 2)]);
        run.calls(&format!("request[{request}]/query"), &[(3, ns / 3)]);
    }
    run.finish()
}

#[test]
fn fifty_thousand_paths_make_a_small_document() {
    let profile = requests(50_000);
    let (large, small) = (profile.to_html().len(), requests(5_000).to_html().len());
    assert!(large < 12 * small && large < 50_000 * 160, "{small} and {large} bytes");

    with_page("many-paths", &profile, |page| {
        page.click("#tree button", "Every key");
        page.click("#tree button", "Expand all");
        // The heading, the paths, and an "other" row under each request.
        assert_eq!(page.eval("document.querySelector('#tree table').ariaRowCount"), "75001");
        page.tab_to("#tree table");
        page.press("End ArrowUp ArrowUp Enter");
        assert_eq!(page.text("#tree [aria-selected=true] th"), "request [24999]");
        assert!(page.text("#tree .where span").starts_with("request [24999]: "));
        let middle = page.place("#tree canvas", "", (0.5, 0.5));
        page.hover(middle);
        assert!(page.text("#tooltip").starts_with("request [24999] "));

        page.eval("document.querySelector('#tree .grid').scrollTop = 28 * 3 * 12345");
        page.settle();
        let first_in_window =
            "(({ left, top }) => document.elementFromPoint(left + 60, top + 28 * 1.5).textContent)(
                document.querySelector('#tree .grid').getBoundingClientRect())";
        assert_eq!(page.eval(first_in_window), "request [12345]");

        page.click("#tree thead button", "total");
        assert_eq!(page.texts("#tree tbody th")[..3], ["request [777]", "query", "(other)"]);
        page.press("/");
        page.type_in("[2000");
        assert_eq!(page.text("#tree .found"), "11 matches");
        page.click("#operations thead button", "query");
        assert_eq!(page.texts("#operations tbody th")[0], "777 hot");
        assert!(page.eval("document.querySelectorAll('*').length").as_u64().unwrap() < 5000);
        page.click("#operations tbody a", "777");
        assert_eq!(page.text("#tree .where span"), "request [777]");
        assert!(page.is_in_view("#tree [aria-selected=true] th"));
        page.click("#tree button", "Copy");
        assert_eq!(page.pasted().lines().count(), 75_001);
    });
}

#[test]
fn the_deepest_path_can_be_reached() {
    let (mut run, mut path) = (Builder::new(MS), String::new());
    for depth in 0..MAX_DEPTH as u64 {
        path += &format!("level[{depth}]");
        run.call(&path, MS - depth * US);
        path += "/";
    }
    with_page("deep", &run.finish(), |page| {
        page.press("/");
        page.type_in("[255]");
        page.tab_to("#tree table");
        page.press("End");
        let last_row = page.place("#tree .strip", "", (0.1, 0.98));
        page.hover(last_row);
        let tip = page.text("#tooltip");
        assert!(
            tip.starts_with("level [255] of all elapsed time 74.5% attributed 745 us"),
            "{tip}"
        );
        page.eval("dispatchEvent(new Event('beforeprint'))");
        assert_eq!(page.text("#tree .where b"), "209 more rows are not printed.");
    });
}
