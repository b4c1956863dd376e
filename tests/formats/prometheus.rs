use std::{
    fs,
    io::{BufRead, BufReader, Read},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use phasetime::{Profile, scope};
use serde_json::Value;

use crate::{
    programs::{Phase, command},
    support::recording,
};

use crate::support::has_tool;

#[test]
fn promtool_finds_no_fault_in_a_file_for_the_textfile_collector() {
    if !has_tool("promtool") {
        return;
    }
    for program in ["trainer", "everything"] {
        let folder = tempfile::tempdir().unwrap();
        let mut program = command(program);
        program.current_dir(&folder).env("PHASETIME_OUT", "p.prom").env("RANK", "3");
        assert!(program.output().unwrap().status.success());
        let file = folder.path().join("p.prom");
        let text = fs::read_to_string(&file).unwrap();
        assert!(text.lines().all(|line| line.starts_with('#') || line.contains(",rank=\"3\"")));
        let mut promtool = Command::new("promtool");
        let output = promtool
            .args(["check", "metrics"])
            .stdin(fs::File::open(file).unwrap())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

#[test]
fn many_keys_add_no_series() {
    let lines = |profile: Profile| profile.to_prometheus().lines().count();
    recording(|| {
        phasetime::reset();
        let mut counts = Vec::new();
        for keys in [3, 100, 2000] {
            (0..keys).for_each(|key| {
                scope!(Phase::Layer, key = key);
            });
            counts.push(lines(phasetime::take()));
        }
        assert_eq!(counts[1], counts[2]);
        assert_eq!(counts[0], counts[1] + 2 * (2 + 3), "two described metrics for three keys");
    });
}

/// A child process that ends with the test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The first address with a real port that a process logs. The rest of its log is drained.
fn address_in(log: impl Read + Send + 'static) -> String {
    let mut lines = BufReader::new(log).lines().map_while(Result::ok);
    let address = lines.by_ref().find_map(|line| {
        let address = line.split_once("address=")?.1.split_whitespace().next()?;
        (!address.ends_with(":0")).then(|| address.to_owned())
    });
    thread::spawn(move || lines.count());
    address.expect("the process logs its address")
}

fn serve(requests: &str, milliseconds: &str) -> (Running, String) {
    let mut server = command("server");
    server.envs([("REQUESTS", requests), ("MILLISECONDS", milliseconds)]).stdout(Stdio::piped());
    let mut server = Running(server.spawn().unwrap());
    let address = address_in(server.0.stdout.take().unwrap());
    (server, address)
}

#[test]
fn prometheus_aggregates_a_percentile_across_two_processes() {
    if !has_tool("prometheus") || !has_tool("promtool") {
        return;
    }
    let [(_fast, fast), (_slow, slow)] = [serve("900", "4"), serve("100", "40")];
    let folder = tempfile::tempdir().unwrap();
    let job = format!(
        "{{job_name: app, scrape_interval: 200ms, static_configs: [targets: ['{fast}', '{slow}']]}}"
    );
    fs::write(folder.path().join("prometheus.yml"), format!("scrape_configs: [{job}]")).unwrap();
    let mut prometheus = Command::new("prometheus");
    prometheus.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
    prometheus.arg("--web.listen-address=127.0.0.1:0").current_dir(&folder).stderr(Stdio::piped());
    let mut prometheus = Running(prometheus.spawn().unwrap());
    let url = format!("http://{}", address_in(prometheus.0.stderr.take().unwrap()));

    let query = |expression: &str| {
        let arguments = ["query", "instant", "--format=json", &url, expression];
        let output = Command::new("promtool").args(arguments).output().unwrap();
        let answer: Value = serde_json::from_slice(&output.stdout).ok()?;
        answer[0]["value"][1].as_str()?.parse::<f64>().ok()
    };
    let start = Instant::now();
    while query("count(count_over_time(phasetime_events_total[5m]) >= 4)") != Some(2.0) {
        assert!(start.elapsed() < Duration::from_secs(120), "both were not scraped");
        thread::sleep(Duration::from_millis(250));
    }

    let latest = |metric: &str| {
        format!("last_over_time(phasetime_section_{metric}{{section=\"request\"}}[5m])")
    };
    let percentile = |rank: f64| {
        let buckets = latest("duration_seconds_bucket");
        query(&format!("histogram_quantile({rank}, sum by (le) ({buckets}))")).unwrap()
    };
    assert!((0.003..=0.005).contains(&percentile(0.5)));
    assert!((0.039..=0.041).contains(&percentile(0.95)));
    assert_eq!(query(&format!("sum({})", latest("calls_total"))), Some(1000.0));
    assert_eq!(query("sum(resets(phasetime_events_total[5m]))"), Some(0.0));
    assert!(query("sum(changes(phasetime_events_total[5m]))") >= Some(6.0));
    let awkward = r#"{section="a \"quoted\" \\ label; with | signs"}"#;
    assert_eq!(
        query(&format!("sum(last_over_time(phasetime_key_calls_total{awkward}[5m]))")),
        Some(4.0)
    );
}
