//! A page in Chromium, through the DevTools protocol on a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use phasetime_report::Profile;
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync";

/// The protocol's bit for the Ctrl key.
const CTRL: u8 = 2;

pub struct Page {
    chromium: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    calls: u64,
    /// Whatever the page logged or threw, and each request but that for the page itself.
    pub complaints: Vec<String>,
    has_loaded: bool,
    _user_data: tempfile::TempDir,
}

/// Runs `test` on a profile's page, which must log nothing and request nothing.
pub fn with_page(name: &str, profile: &Profile, test: impl FnOnce(&mut Page)) {
    let Some(chromium) = find_chromium() else {
        let is_required = std::env::var("PHASETIME_REQUIRE_TOOLS").is_ok_and(|value| value == "1");
        assert!(!is_required, "chromium is not on PATH");
        // Unlike `eprintln!`, this is not hidden when the test passes.
        let _ = writeln!(std::io::stderr(), "skipped the {name} page: chromium is not on PATH");
        return;
    };
    let mut page = Page::start(&chromium);
    page.load(name, profile);
    test(&mut page);
    page.settle();
    assert_eq!(page.complaints, [""; 0]);
}

fn find_chromium() -> Option<PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
    let names = ["chromium", "chromium-browser", "google-chrome"].into_iter();
    names.flat_map(|name| folders.iter().map(move |at| at.join(name))).find(|path| path.is_file())
}

impl Page {
    fn start(program: &Path) -> Self {
        let user_data = tempfile::tempdir().unwrap();
        let is_root = user_data.path().metadata().unwrap().uid() == 0;
        // Chromium reads descriptor 3 and writes descriptor 4.
        let mut chromium = Command::new("sh")
            .args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#])
            .arg(program)
            .args(FLAGS.split_whitespace())
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", user_data.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(chromium.stdout.take().unwrap()).split(0);
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            let mut parsed = replies.map_while(|reply| serde_json::from_slice(&reply.ok()?).ok());
            parsed.try_for_each(|message| sender.send(message))
        });
        let mut page = Self {
            chromium,
            messages,
            session: None,
            calls: 0,
            complaints: Vec::new(),
            has_loaded: false,
            _user_data: user_data,
        };
        let target = page.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": target["targetId"], "flatten": true });
        page.session = Some(page.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            page.call(&format!("{domain}.enable"), json!({}));
        }
        page.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
        page.resize(1280);
        page
    }

    pub fn load(&mut self, name: &str, profile: &Profile) {
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("html/{name}.html"));
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        profile.save(&file).unwrap();
        let escaped = |byte: u8| match byte {
            b'/' | b'.' => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        let path: String = file.to_str().unwrap().bytes().map(escaped).collect();
        self.has_loaded = false;
        self.call("Page.navigate", json!({ "url": format!("file://{path}") }));
        while !self.has_loaded {
            self.receive();
        }
        self.settle();
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        self.chromium.stdin.as_ref().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    fn receive(&mut self) -> Value {
        let message = self.messages.recv_timeout(PATIENCE).expect("chromium answers");
        match message["method"].as_str().unwrap_or_default() {
            "Page.loadEventFired" => self.has_loaded = true,
            "Network.requestWillBeSent"
                if message["params"]["type"] == "Document" && !self.has_loaded => {}
            "Network.requestWillBeSent"
            | "Log.entryAdded"
            | "Runtime.consoleAPICalled"
            | "Runtime.exceptionThrown"
            | "Page.javascriptDialogOpening" => self.complaints.push(message.to_string()),
            _ => {}
        }
        message
    }

    #[track_caller]
    pub fn eval(&mut self, script: &str) -> Value {
        let params = json!({ "expression": script, "returnByValue": true, "awaitPromise": true });
        let mut outcome = self.call("Runtime.evaluate", params);
        assert!(outcome["exceptionDetails"].is_null(), "{script}: {outcome}");
        outcome["result"]["value"].take()
    }

    /// Waits for the frames in which the page answers a scroll or a change of size.
    pub fn settle(&mut self) {
        self.eval("(async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) })()");
    }

    pub fn resize(&mut self, width: u32) {
        let size =
            json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", size);
        self.settle();
    }

    /// The text of each match, with a space between its pieces. Hidden spacers are left out.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let script = format!(
            "[...document.querySelectorAll({})].filter(node => !node.ariaHidden).map(node => {{
                const pieces = [], walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
                while (walker.nextNode()) pieces.push(walker.currentNode.data.trim());
                return pieces.filter(Boolean).join(' ');
            }})",
            json!(selector)
        );
        serde_json::from_value(self.eval(&script)).unwrap()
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

    /// Scrolls to the first match that holds `text`, and gives a place in it by shares of its sides.
    #[track_caller]
    pub fn place(&mut self, selector: &str, text: &str, (across, down): (f64, f64)) -> [f64; 2] {
        let script = format!(
            "{{ const node = [...document.querySelectorAll({})].find(node => node.textContent.includes({}));
                node.scrollIntoView({{ block: 'center', inline: 'nearest' }});
                const box = node.getBoundingClientRect();
                [box.left + box.width * {across}, box.top + box.height * {down}] }}",
            json!(selector),
            json!(text)
        );
        serde_json::from_value(self.eval(&script)).unwrap()
    }

    fn mouse(&mut self, kind: &str, [x, y]: [f64; 2], button: &str) {
        let event = json!({ "type": kind, "x": x, "y": y, "button": button, "clickCount": 1 });
        self.call("Input.dispatchMouseEvent", event);
    }

    pub fn hover(&mut self, place: [f64; 2]) {
        self.mouse("mouseMoved", place, "none");
        self.settle();
    }

    pub fn drag(&mut self, from: [f64; 2], to: [f64; 2]) {
        self.mouse("mousePressed", from, "left");
        if from != to {
            self.mouse("mouseMoved", to, "left");
        }
        self.mouse("mouseReleased", to, "left");
        self.settle();
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) {
        let place = self.place(selector, text, (0.5, 0.5));
        self.drag(place, place);
    }

    pub fn ctrl_wheel(&mut self, [x, y]: [f64; 2], delta: i32) {
        let event = json!({ "type": "mouseWheel", "x": x, "y": y, "deltaX": 0, "deltaY": delta, "modifiers": CTRL });
        self.call("Input.dispatchMouseEvent", event);
        self.settle();
    }

    /// Presses keys that are named with spaces between them.
    pub fn press(&mut self, keys: &str) {
        keys.split(' ').for_each(|key| self.tap(key));
        self.settle();
    }

    fn tap(&mut self, key: &str) {
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            "Escape" => (27, ""),
            _ => (0, if key.len() == 1 { key } else { "" }),
        };
        let down =
            json!({ "type": "keyDown", "key": key, "windowsVirtualKeyCode": code, "text": text });
        self.call("Input.dispatchKeyEvent", down);
        self.call("Input.dispatchKeyEvent", json!({ "type": "keyUp", "key": key }));
    }

    pub fn type_in(&mut self, text: &str) {
        self.call("Input.insertText", json!({ "text": text }));
        self.settle();
    }

    /// Presses Tab until the focus is on a match.
    #[track_caller]
    pub fn tab_to(&mut self, selector: &str) {
        let is_there = format!("document.activeElement.matches({})", json!(selector));
        let is_reached = (0..60).any(|_| {
            self.tap("Tab");
            self.eval(&is_there) == true
        });
        assert!(is_reached, "Tab does not reach {selector}");
        self.settle();
    }

    /// Shows each view of each part, and returns all the text that the report held meanwhile.
    pub fn show_every_view(&mut self) -> String {
        let script = "(async () => {
            const seen = new Set();
            let text = document.body.innerText;
            const next = () => [...document.querySelectorAll('main .chooser button, main option')].findLast(
                choice => !seen.has(choice));
            for (let choice; (choice = next()); ) {
                seen.add(choice);
                choice.selected = true;
                choice.closest('select')?.dispatchEvent(new Event('change')) ?? choice.click();
                for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
                text += document.body.innerText;
                if (/NaN|Infinity|undefined/.test(document.getElementById('report').outerHTML)) throw choice.textContent;
            }
            return text;
        })()";
        self.eval(script).as_str().unwrap().to_owned()
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // Chromium shuts down, with its own processes, when its pipe closes.
        drop(self.chromium.stdin.take());
        while self.messages.recv_timeout(Duration::from_secs(10)).is_ok() {}
        let _ = self.chromium.kill();
        let _ = self.chromium.wait();
    }
}
