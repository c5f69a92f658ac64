//! Headless Chromium, driven through its DevTools pipe, and a server that answers as Jenkins does.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

const JENKINS_POLICY: &str =
    "sandbox allow-same-origin; default-src 'none'; img-src 'self'; style-src 'self';";
/// Chromium reads descriptor 3 and writes 4. As root it starts only without its own sandbox.
const LAUNCH: &str = r#"[ "$(id -u)" = 0 ] && set -- --no-sandbox "$@"
exec chromium-headless-shell "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;
const FLAGS: &str = "--remote-debugging-pipe --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --window-size=1400,900";
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Browser {
    child: Child,
    answers: BufReader<ChildStdout>,
    session: Value,
    sent: u64,
    /// All that Chromium has complained of, such as a blocked style or a missing file.
    pub complaints: Vec<String>,
    _profile: TempDir,
}

/// Serves a folder on loopback for the rest of the process, and gives its address.
pub fn serve(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let folder = folder.clone();
            std::thread::spawn(move || {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                let name = request.first().and_then(|line| line.split(' ').nth(1)).unwrap_or("/");
                let kind = if name.ends_with(".css") { "text/css" } else { "text/html" };
                let body = std::fs::read(folder.join(&name[1..]));
                let status = if body.is_ok() { "200 OK" } else { "404 Not Found" };
                let head = format!(
                    "HTTP/1.0 {status}\r\nContent-Type: {kind}\r\nContent-Security-Policy: {JENKINS_POLICY}\r\n\r\n"
                );
                let _ = stream.write_all(&[head.into_bytes(), body.unwrap_or_default()].concat());
            });
        }
    });
    address
}

impl Browser {
    pub fn start() -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH, "sh"]).args(FLAGS.split_whitespace());
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self {
            child,
            answers,
            session: Value::Null,
            sent: 0,
            complaints: Vec::new(),
            _profile: profile,
        };
        let target = browser.ask("Target.createTarget", json!({ "url": "about:blank" }));
        let attached = browser.ask(
            "Target.attachToTarget",
            json!({ "targetId": target["targetId"], "flatten": true }),
        );
        browser.session = attached["sessionId"].clone();
        browser.ask("Log.enable", json!({}));
        browser
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        const GONE: &str = "Chromium has ended; `cargo xtask ci --install-deps` installs it";
        self.sent += 1;
        let mut message = json!({ "id": self.sent, "method": method, "params": params });
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{message}\0").as_bytes())
            .expect(GONE);
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            let mut answer: Value =
                serde_json::from_slice(bytes.strip_suffix(&[0]).expect(GONE)).unwrap();
            let entry = &answer["params"]["entry"];
            if entry.is_object()
                && !entry["url"].as_str().is_some_and(|url| url.ends_with("favicon.ico"))
            {
                self.complaints.push(entry.to_string());
            } else if answer["id"] == self.sent {
                return answer["result"].take();
            }
        }
    }

    /// The page may run no script, but the debugger may.
    pub fn evaluate(&mut self, script: &str) -> Value {
        self.ask("Runtime.evaluate", json!({ "expression": script, "returnByValue": true }))["result"]["value"].take()
    }

    #[track_caller]
    fn arrive(&mut self, address: &Value) {
        let start = Instant::now();
        while self
            .evaluate(&format!("location.href == {address} && document.readyState == 'complete'"))
            != true
        {
            assert!(start.elapsed() < PATIENCE, "{address} does not load");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    pub fn open(&mut self, address: &str) {
        self.ask("Page.navigate", json!({ "url": address }));
        self.arrive(&address.into());
    }

    pub fn prefer_dark(&mut self) {
        self.ask(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": "dark" }] }),
        );
    }

    fn shown(selector: &str) -> String {
        format!(
            "[...document.querySelectorAll({})].filter(it => it.checkVisibility())",
            json!(selector)
        )
    }

    /// Of the elements that match and are shown, with single spaces.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let script = format!(
            "{}.map(it => (it.innerText ?? it.textContent).replace(/\\s+/g, ' ').trim())",
            Self::shown(selector)
        );
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).join("\n")
    }

    /// A property of each element that matches, or of its `::before` or `::after`.
    pub fn styles(&mut self, selector: &str, property: &str) -> Vec<String> {
        let (element, pseudo) = selector.split_at(selector.find("::").unwrap_or(selector.len()));
        let script = format!(
            "{}.map(it => getComputedStyle(it, '{pseudo}').getPropertyValue('{property}'))",
            Self::shown(element)
        );
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    /// Clicks with the mouse on the first link that is shown, matches and has these words.
    #[track_caller]
    pub fn click(&mut self, selector: &str, words: &str) {
        let link = format!(
            "{}.find(it => it.textContent.includes({}))",
            Self::shown(selector),
            json!(words)
        );
        let place = self.evaluate(&format!(
            "(it => (it.scrollIntoView({{ block: 'center' }}), (box => [box.x + 3, box.y + box.height / 2, it.href])(it.getClientRects()[0])))({link})"
        ));
        assert!(place.is_array(), "no `{selector}` has `{words}`");
        for kind in ["mousePressed", "mouseReleased"] {
            self.ask("Input.dispatchMouseEvent", json!({ "type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1 }));
        }
        self.arrive(&place[2]);
    }
}

/// Chromium ends by itself, with all its processes, once its pipe is closed.
impl Drop for Browser {
    fn drop(&mut self) {
        self.child.stdin = None;
        let _ = self.child.wait();
    }
}
