//! Starts Chromium and Firefox, and speaks WebDriver BiDi to them.
//!
//! A browser is slow to start, so the tests take turns at one of each kind. Neither can look up a
//! host or use a proxy, so neither reaches any network.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

const PATIENCE: Duration = Duration::from_secs(300);

const CHROMIUM_FLAGS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-smooth-scrolling",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
];

/// The last of these makes Firefox's system theme dark. That of Chromium is light.
const FIREFOX_PREFERENCES: &str = r#"
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.trr.mode", 5);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("general.smoothScroll", false);
user_pref("layout.css.prefers-color-scheme.content-override", 0);
"#;

/// A static is never dropped, so this shell cleans up when the tests' end closes its input. It leads
/// a process group that holds nothing but the browser.
const KEEPER: &str =
    r#""$@" 2>&1 </dev/null & read _; trap '' TERM; kill 0; sleep 2; rm -rf "$HOME""#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Chromium,
    Firefox,
}

pub struct Browser {
    socket: WebSocket<TcpStream>,
    calls: u64,
    /// What the browser has reported by itself, since this was last emptied.
    pub events: Vec<Value>,
    _keeper: Child,
}

/// Finds the first of some programs on the path. Without one, the test is skipped or fails.
pub fn find_tool(names: &[&str]) -> Option<PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
    let mut paths = names.iter().flat_map(|name| folders.iter().map(move |at| at.join(name)));
    let found = paths.find(|path| path.is_file());
    if found.is_none() {
        let is_required = std::env::var("PHASETIME_REQUIRE_TOOLS").is_ok_and(|value| value == "1");
        assert!(!is_required, "{} is not on PATH", names[0]);
        // Unlike `eprintln!`, this is not hidden when the test passes.
        let _ = writeln!(std::io::stderr(), "skipped a check: {} is not on PATH", names[0]);
    }
    found
}

impl Kind {
    /// Waits for this kind's browser, and starts it if it is installed and not yet running.
    pub fn borrow(self) -> MutexGuard<'static, Option<Browser>> {
        static BROWSERS: [Mutex<Option<Browser>>; 2] = [const { Mutex::new(None) }; 2];
        let mut browser = BROWSERS[self as usize].lock().unwrap_or_else(PoisonError::into_inner);
        if browser.is_none() {
            *browser = self.start();
        }
        browser
    }

    fn start(self) -> Option<Browser> {
        let program = match self {
            Self::Chromium => find_tool(&["chromedriver"])?,
            Self::Firefox => find_tool(&["firefox-esr", "firefox"])?,
        };
        let home = tempfile::tempdir().unwrap().keep();
        let mut command = Command::new("sh");
        command.args(["-c", KEEPER, "sh"]).arg(program).process_group(0);
        command
            .env("HOME", &home)
            .env("TMPDIR", &home)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let (before_port, capabilities) = match self {
            Self::Chromium => {
                let is_root = home.metadata().unwrap().uid() == 0;
                let flags: Vec<_> =
                    CHROMIUM_FLAGS.into_iter().chain(is_root.then_some("--no-sandbox")).collect();
                command.arg("--port=0");
                ("successfully on port ", json!({ "goog:chromeOptions": { "args": flags } }))
            }
            Self::Firefox => {
                std::fs::write(home.join("user.js"), FIREFOX_PREFERENCES).unwrap();
                command.args([
                    "--headless",
                    "--no-remote",
                    "--remote-debugging-port=0",
                    "--profile",
                ]);
                command.arg(&home);
                ("listening on ws://127.0.0.1:", json!({}))
            }
        };
        let mut keeper = command.stderr(Stdio::null()).spawn().unwrap();
        let port = port_in_output(&mut keeper, before_port);
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        let (socket, _) =
            tungstenite::client(format!("ws://127.0.0.1:{port}/session"), stream).unwrap();
        let mut browser = Browser { socket, calls: 0, events: Vec::new(), _keeper: keeper };
        browser.call("session.new", json!({ "capabilities": { "alwaysMatch": capabilities } }));
        let events =
            ["log.entryAdded", "network.beforeRequestSent", "browsingContext.userPromptOpened"];
        browser.call("session.subscribe", json!({ "events": events }));
        Some(browser)
    }
}

/// Reads the port that a browser chose. The rest of its output is read too, lest the pipe fill.
fn port_in_output(keeper: &mut Child, before_port: &'static str) -> u16 {
    let lines = BufReader::new(keeper.stdout.take().unwrap()).lines().map_while(Result::ok);
    let (sender, ports) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for line in lines {
            if let Some((_, port)) = line.split_once(before_port) {
                let _ = sender.send(port.trim_end_matches('.').parse().unwrap());
            }
        }
    });
    ports.recv_timeout(PATIENCE).expect("the browser starts")
}

impl Browser {
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let call = json!({ "id": self.calls, "method": method, "params": params });
        self.socket.send(Message::text(call.to_string())).unwrap();
        loop {
            let Message::Text(text) = self.socket.read().unwrap() else { continue };
            let mut message: Value = serde_json::from_str(&text).unwrap();
            if message["id"] == self.calls {
                assert_eq!(message["type"], "success", "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }
}
