//! An axum service under load, on a free loopback port. `docs/guides/server.md` follows it.
//!
//! ```sh
//! cargo run --release --manifest-path examples/server/Cargo.toml --features timing
//! ```

mod app;
mod load;

use std::net::Ipv4Addr;

use anyhow::{Context, Result, bail};
use tokio::{net::TcpSocket, runtime::Runtime};

const USAGE: &str =
    "usage: server                                  serve, send 50,000 requests, and end
       server serve                            serve until Ctrl-C
       server load PORT REQUESTS CONNECTIONS   send requests to such a server";

/// Starts the service, which runs until the runtime is dropped, and returns its port.
fn serve(runtime: &Runtime) -> Result<u16> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    // A load opens its connections at once, and each that finds the queue full waits for a second.
    let listener = runtime.block_on(async { socket.listen(1024) })?;
    let address = listener.local_addr()?;
    runtime.spawn(axum::serve(listener, app::router()).into_future());
    println!("listening on http://{address}");
    Ok(address.port())
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        [] => {
            let runtime = Runtime::new()?;
            let port = serve(&runtime)?;
            println!("{:.0} requests a second", load::run(port, 50_000, 16)?);
            let metrics = load::scrape(port)?;
            let steps = metrics.lines().find(|line| line.contains("step_duration_seconds_count"));
            println!("/metrics: {}", steps.unwrap_or("empty without --features timing"));
        }
        ["serve"] => {
            let runtime = Runtime::new()?;
            serve(&runtime)?;
            runtime.block_on(std::future::pending::<()>());
        }
        ["load", port, requests, connections] => {
            let port = port.parse().with_context(|| format!("{port:?} is not a port"))?;
            let count = |text: &str| {
                let count = text.parse().ok().filter(|&count| count > 0);
                count.with_context(|| format!("{text:?} is not a number above zero"))
            };
            let rate = load::run(port, count(requests)?, count(connections)?)?;
            println!("{rate:.0} requests a second");
        }
        _ => bail!("unknown arguments\n{USAGE}"),
    }
    Ok(())
}
