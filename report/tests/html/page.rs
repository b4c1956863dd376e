//! A report in a browser's tab, and what a reader can do there.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use phasetime_report::Profile;
use serde_json::{Value, json};

use crate::browser::{Browser, Kind, find_tool};

/// A point in the window, in CSS pixels.
pub type Place = [f64; 2];

/// This runs before the page's own script. It logs what the page's policy refuses, and keeps the
/// text that each canvas was last drawn with, where it was drawn.
const OBSERVER: &str = "() => {
    addEventListener('securitypolicyviolation', event => console.error('refused', event.blockedURI));
    const context = CanvasRenderingContext2D.prototype, { fillText, scale } = context;
    context.scale = function (...all) { this.canvas.labels = []; scale.apply(this, all) };
    context.fillText = function (...all) { this.canvas.labels.push(all); fillText.apply(this, all) };
}";

pub struct Page<'b> {
    browser: &'b mut Browser,
    pub kind: Kind,
    context: Value,
    /// Each test has storage of its own.
    user_context: Value,
}

/// Runs `test` on a profile's page in each browser. The page must log nothing and request nothing.
pub fn with_page(name: &str, profile: &Profile, test: impl Fn(&mut Page)) {
    let url = saved(name, profile);
    for kind in [Kind::Chromium, Kind::Firefox] {
        let mut browser = kind.borrow();
        let Some(browser) = browser.as_mut() else { continue };
        println!("in {kind:?}");
        let mut page = Page::open(browser, kind);
        page.visit(&url);
        test(&mut page);
        assert_eq!(page.complaints(), [""; 0]);
        page.browser.call("browser.removeUserContext", json!({ "userContext": page.user_context }));
    }
}

fn file_named(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("html");
    std::fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

/// Saves a profile's page, and returns its address.
fn saved(name: &str, profile: &Profile) -> String {
    let file = file_named(&format!("{name}.html"));
    profile.save(&file).unwrap();
    let escaped = |byte: u8| match byte {
        b'/' | b'.' | b'-' | b'0'..=b'9' | b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    format!("file://{}", file.to_str().unwrap().bytes().map(escaped).collect::<String>())
}

/// Loading, and reading what is there.
impl<'b> Page<'b> {
    fn open(browser: &'b mut Browser, kind: Kind) -> Self {
        let user_context =
            browser.call("browser.createUserContext", json!({}))["userContext"].take();
        let tab = json!({ "type": "tab", "userContext": user_context });
        let context = browser.call("browsingContext.create", tab)["context"].take();
        let observer = json!({ "functionDeclaration": OBSERVER, "contexts": [context] });
        browser.call("script.addPreloadScript", observer);
        let mut page = Self { browser, kind, context, user_context };
        page.resize(1280, 900, 1);
        page.browser.events.clear();
        page
    }

    #[track_caller]
    fn call(&mut self, method: &str, mut params: Value) -> Value {
        params["context"] = self.context.clone();
        self.browser.call(method, params)
    }

    /// Takes whatever the page logged or threw, and each request but those for a report itself.
    pub fn complaints(&mut self) -> Vec<String> {
        self.settle();
        let is_ours = |event: &Value| {
            let (params, url) = (&event["params"], event["params"]["request"]["url"].as_str());
            let is_report = !params["navigation"].is_null() || url == Some("data:,");
            [&params["context"], &params["source"]["context"]].contains(&&self.context)
                && !is_report
        };
        self.browser.events.drain(..).filter(is_ours).map(|event| event.to_string()).collect()
    }

    pub fn load(&mut self, name: &str, profile: &Profile) {
        self.visit(&saved(name, profile));
    }

    /// Opens an address afresh, as someone who was sent it does.
    pub fn visit(&mut self, url: &str) {
        for url in ["about:blank", url] {
            self.call("browsingContext.navigate", json!({ "url": url, "wait": "complete" }));
        }
        self.settle();
    }

    pub fn reload(&mut self) {
        self.address();
        self.call("browsingContext.reload", json!({ "wait": "complete" }));
        self.settle();
    }

    /// Presses Back for -1, and Forward for 1.
    pub fn travel(&mut self, entries: i32) {
        self.eval(&format!(
            "new Promise(done => {{ addEventListener('popstate', done); history.go({entries}) }})"
        ));
        self.settle();
    }

    /// Waits until the address has caught up with any typing or dragging, and returns it.
    pub fn address(&mut self) -> String {
        self.eval(
            "(async () => { while (pendingWrite) await new Promise(requestAnimationFrame) })()",
        );
        self.eval("location.href").as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        let script = format!("(async () => JSON.stringify(await ({expression}) ?? null))()");
        let target = json!({ "context": self.context });
        let params = json!({ "expression": script, "target": target, "awaitPromise": true });
        let outcome = self.browser.call("script.evaluate", params);
        assert_eq!(
            outcome["type"], "success",
            "{expression}: {}",
            outcome["exceptionDetails"]["text"]
        );
        serde_json::from_str(outcome["result"]["value"].as_str().unwrap()).unwrap()
    }

    /// Gives what a function returns for each match of a selector.
    #[track_caller]
    pub fn each(&mut self, selector: &str, function: &str) -> Vec<Value> {
        let all = self
            .eval(&format!("[...document.querySelectorAll({})].map({function})", json!(selector)));
        serde_json::from_value(all).unwrap()
    }

    /// Waits for the frames in which the page answers a scroll or a change of size.
    pub fn settle(&mut self) {
        self.eval("(async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) })()");
    }

    /// A browser that is zoomed to 200% has half the width and height, and a `density` of 2.
    pub fn resize(&mut self, width: u32, height: u32, density: u32) {
        let size = json!({ "viewport": { "width": width, "height": height }, "devicePixelRatio": density });
        self.call("browsingContext.setViewport", size);
        self.settle();
    }

    /// The text of each match, with a space between its pieces. Hidden spacers are left out.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let text = "node => {
            const pieces = [], walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
            while (walker.nextNode()) pieces.push(walker.currentNode.data.trim());
            return node.ariaHidden ? null : pieces.filter(Boolean).join(' ');
        }";
        self.each(selector, text).iter().filter_map(|text| Some(text.as_str()?.into())).collect()
    }

    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    /// The first row under `scope` that starts with a name.
    #[track_caller]
    pub fn row(&mut self, scope: &str, name: &str) -> String {
        let rows = self.texts(&format!("{scope} tbody tr"));
        let row = rows.iter().find(|row| row.starts_with(&format!("{name} ")));
        row.unwrap_or_else(|| panic!("no row of {name} in {rows:#?}")).clone()
    }

    /// The words on the canvases under `scope`, in the order of drawing, with a space between.
    pub fn drawn(&mut self, scope: &str) -> String {
        let words = self.each(
            &format!("{scope} canvas"),
            "canvas => canvas.labels.map(([text]) => text).join(' ')",
        );
        words.iter().map(|words| words.as_str().unwrap()).collect::<Vec<_>>().join("\n")
    }

    /// Whether the first match is in the window, with nothing over it.
    #[track_caller]
    pub fn is_in_view(&mut self, selector: &str) -> bool {
        let is_on_top = "node => {
            const { left, top, height } = node.getBoundingClientRect();
            return node.contains(document.elementFromPoint(left + 12, top + height / 2));
        }";
        self.each(selector, is_on_top).first().expect(selector) == true
    }

    /// Scrolls to the first match that holds `text`, and gives a place in it by shares of its sides.
    #[track_caller]
    pub fn place(&mut self, selector: &str, text: &str, (across, down): (f64, f64)) -> Place {
        let script = format!(
            "(node => {{
                if (!node.closest('nav') || getComputedStyle(node.closest('nav')).position === 'static')
                    node.scrollIntoView({{ block: 'center', inline: 'nearest' }});
                const box = node.getBoundingClientRect();
                return [box.left + box.width * {across}, box.top + box.height * {down}];
            }})([...document.querySelectorAll({})].find(node => node.textContent.includes({})))",
            json!(selector),
            json!(text)
        );
        let place = serde_json::from_value(self.eval(&script)).unwrap();
        self.settle();
        place
    }

    /// Scrolls to the canvas under `scope`, and gives the place of the first label that starts so.
    #[track_caller]
    pub fn label(&mut self, scope: &str, start: &str) -> Place {
        let canvas = format!("{scope} canvas");
        let [left, top] = self.place(&format!("{scope} .strip"), "", (0.0, 0.0));
        let find =
            format!("canvas => canvas.labels.find(([text]) => text.startsWith({}))", json!(start));
        let label = self.each(&canvas, &find).remove(0);
        let [Some(x), Some(y)] = [1, 2].map(|at| label[at].as_f64()) else {
            panic!("no label {start} among {}", self.drawn(scope))
        };
        [left + x + 4.0, top + y]
    }

    /// Shows each view of each part, and returns all the text that the report held meanwhile.
    pub fn show_every_view(&mut self) -> String {
        self.in_every_view("document.body.innerText")
            .iter()
            .map(|text| text.as_str().unwrap())
            .collect()
    }

    /// Evaluates an expression at first, and then in each view of each part.
    pub fn in_every_view(&mut self, expression: &str) -> Vec<Value> {
        let script = format!(
            "(async () => {{
                const [seen, results] = [new WeakSet(), []];
                const choices = () => [...document.querySelectorAll('main .chooser button, main option')];
                for (let choice; ; ) {{
                    if (/NaN|Infinity|undefined/.test(document.getElementById('report').outerHTML)) throw location.hash;
                    results.push({expression});
                    if (!(choice = choices().findLast(choice => !seen.has(choice)))) return results;
                    seen.add(choice);
                    choice.selected = true;
                    choice.closest('select')?.dispatchEvent(new Event('change')) ?? choice.click();
                    for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
                }}
            }})()"
        );
        serde_json::from_value(self.eval(&script)).unwrap()
    }

    /// Saves what a command returns in a file, under the browser's name.
    fn keep(&mut self, method: &str, params: Value, name: &str) -> PathBuf {
        let (file, result) =
            (file_named(&format!("{:?}-{name}", self.kind)), self.call(method, params));
        std::fs::write(&file, BASE64_STANDARD.decode(result["data"].as_str().unwrap()).unwrap())
            .unwrap();
        file
    }

    pub fn take_picture(&mut self, name: &str) {
        self.keep(
            "browsingContext.captureScreenshot",
            json!({ "origin": "document" }),
            &format!("{name}.png"),
        );
    }

    /// Prints on A4, and returns what `tool` of poppler makes of it, if that is installed.
    pub fn print(&mut self, name: &str, tool: &str, flags: &[&str]) -> Option<Vec<u8>> {
        let paper = json!({ "page": { "width": 21.0, "height": 29.7 }, "shrinkToFit": false });
        let file = self.keep("browsingContext.print", paper, &format!("{name}.pdf"));
        self.settle();
        let to_stdout = (tool == "pdftotext").then_some("-");
        let output =
            Command::new(find_tool(&[tool])?).args(flags).arg(file).args(to_stdout).output();
        Some(output.unwrap().stdout)
    }
}

fn move_to([x, y]: Place) -> Value {
    json!({ "type": "pointerMove", "x": x.round() as i64, "y": y.round() as i64 })
}

/// Presses at the first place, passes through the others, and lets go.
fn stroke(kind: &str, id: &str, places: &[Place]) -> Value {
    let mut actions: Vec<_> = places.iter().copied().map(move_to).collect();
    actions.insert(1, json!({ "type": "pointerDown", "button": 0 }));
    actions.push(json!({ "type": "pointerUp", "button": 0 }));
    json!({ "type": "pointer", "id": id, "parameters": { "pointerType": kind }, "actions": actions })
}

/// Returns the character that WebDriver has for a key.
fn key_value(name: &str) -> &str {
    match name {
        "Tab" => "\u{e004}",
        "Enter" => "\u{e006}",
        "Shift" => "\u{e008}",
        "Ctrl" => "\u{e009}",
        "Escape" => "\u{e00c}",
        "End" => "\u{e010}",
        "Home" => "\u{e011}",
        "ArrowLeft" => "\u{e012}",
        "ArrowUp" => "\u{e013}",
        "ArrowRight" => "\u{e014}",
        "ArrowDown" => "\u{e015}",
        character => character,
    }
}

fn key(action: &str, name: &str) -> Value {
    json!({ "type": action, "value": key_value(name) })
}

/// The mouse, fingers and keys.
impl Page<'_> {
    fn perform(&mut self, sources: &[Value]) {
        self.call("input.performActions", json!({ "actions": sources }));
        self.settle();
    }

    fn perform_keys(&mut self, actions: Vec<Value>) {
        self.perform(&[json!({ "type": "key", "id": "keys", "actions": actions })]);
    }

    pub fn hover(&mut self, place: Place) {
        self.perform(&[json!({ "type": "pointer", "id": "mouse", "actions": [move_to(place)] })]);
    }

    pub fn drag(&mut self, from: Place, to: Place) {
        self.perform(&[stroke("mouse", "mouse", &[from, to])]);
    }

    pub fn click_at(&mut self, place: Place) {
        self.perform(&[stroke("mouse", "mouse", &[place])]);
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) {
        let place = self.place(selector, text, (0.5, 0.5));
        self.click_at(place);
    }

    /// A browser takes a moment to tell a tap from other gestures, so this waits for its click.
    pub fn tap(&mut self, place: Place) {
        self.eval(
            "void (window.tapped = new Promise(done => addEventListener('click', done, true)))",
        );
        self.perform(&[stroke("touch", "finger", &[place])]);
        self.eval("tapped.then(() => null)");
        self.settle();
    }

    /// Moves two fingers from one distance to another, on either side of a place.
    pub fn pinch(&mut self, [x, y]: Place, from: f64, to: f64) {
        let finger = |id, side: f64| {
            stroke(
                "touch",
                id,
                &[from, (from + to) / 2.0, to].map(|apart| [x + side * apart / 2.0, y]),
            )
        };
        self.perform(&[finger("finger", -1.0), finger("thumb", 1.0)]);
    }

    pub fn ctrl_wheel(&mut self, [x, y]: Place, delta: i32) {
        let turn =
            json!({ "type": "scroll", "x": x as i64, "y": y as i64, "deltaX": 0, "deltaY": delta });
        self.perform_keys(vec![key("keyDown", "Ctrl")]);
        self.perform(&[json!({ "type": "wheel", "id": "wheel", "actions": [turn] })]);
        self.perform_keys(vec![key("keyUp", "Ctrl")]);
    }

    /// Presses keys that are named with spaces between them. `Shift-Tab` holds the first one down.
    pub fn press(&mut self, keys: &str) {
        let mut actions = Vec::new();
        for chord in keys.split(' ') {
            let names: Vec<_> =
                if chord.len() > 1 { chord.split('-').collect() } else { vec![chord] };
            actions.extend(names.iter().map(|name| key("keyDown", name)));
            actions.extend(names.iter().rev().map(|name| key("keyUp", name)));
        }
        self.perform_keys(actions);
    }

    pub fn type_in(&mut self, text: &str) {
        let press = |c: char| ["keyDown", "keyUp"].map(|action| key(action, &c.to_string()));
        self.perform_keys(text.chars().flat_map(press).collect());
    }

    /// Presses Tab until the focus is on a match.
    #[track_caller]
    pub fn tab_to(&mut self, selector: &str) {
        let is_there = format!("document.activeElement.matches({})", json!(selector));
        let is_reached = (0..60).any(|_| {
            self.press("Tab");
            self.eval(&is_there) == true
        });
        assert!(is_reached, "Tab does not reach {selector}");
    }

    /// Pastes the clipboard into a field that is made for that, and returns what arrived.
    pub fn pasted(&mut self) -> String {
        self.eval(
            "document.querySelector('nav').appendChild(document.createElement('textarea')).focus()",
        );
        self.press("Ctrl-v");
        let text = self.each("textarea", "field => (field.remove(), field.value)");
        text[0].as_str().unwrap().to_owned()
    }
}
