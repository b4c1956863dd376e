//! A tokio service: each request waits on a database, then renders, and audits in the background.
//!
//! ```sh
//! cargo run --release --example service --features timing
//! ```

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use phasetime::{TimedExt, context, count, profile_counters, profile_sections, timed};
use tokio::time::{sleep, timeout};

#[profile_sections]
enum Phase {
    Request,
    /// Mostly waiting: compare its busy and elapsed time.
    Query,
    Render,
    Audit,
}

#[profile_counters]
enum Event {
    TimedOut,
}

#[timed(Phase::Query)]
async fn query(id: u64) -> Vec<u64> {
    sleep(Duration::from_millis(if id.is_multiple_of(50) { 500 } else { 5 + id % 20 })).await;
    (id..id + 2000).collect()
}

#[timed(Phase::Render, items = rows.len() as u64)]
fn render(rows: &[u64]) -> String {
    rows.iter().map(|row| format!("<li>{row}</li>")).collect()
}

async fn audit(page: String) -> u64 {
    let mut hasher = DefaultHasher::new();
    page.hash(&mut hasher);
    hasher.finish()
}

#[timed(Phase::Request)]
async fn handle(id: u64) -> Option<u64> {
    // A query that the timeout drops is counted as cancelled.
    let Ok(rows) = timeout(Duration::from_millis(100), query(id)).await else {
        count!(Event::TimedOut);
        return None;
    };
    // A spawned task is a root of the tree, unless it carries a context.
    tokio::spawn(audit(render(&rows)).timed(Phase::Audit).in_context(context())).await.ok()
}

#[tokio::main]
async fn main() {
    let requests: tokio::task::JoinSet<_> = (0..200).map(handle).collect();
    println!("served {} of 200", requests.join_all().await.into_iter().flatten().count());
}
