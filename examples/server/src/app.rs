//! The service. Two things are slow: every request waits for the database, and one customer in
//! 5,000 has so many orders that `dedupe`, which is quadratic, holds up its thread.

use std::fmt::Write;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, Request};
use axum::middleware::{Next, from_fn};
use axum::response::{Html, Response};
use axum::routing::get;
use phasetime::{TimedExt, profile_sections, timed};

const ORDERS_A_PAGE: u32 = 200;

#[profile_sections]
enum Phase {
    Handler,
    Query,
    Dedupe,
    Render,
}

pub fn router() -> Router {
    Router::new()
        .route("/orders/{customer}", get(orders))
        .route_layer(from_fn(as_step))
        // This route comes after the layer, so a scrape is no step.
        .route("/metrics", get(async || phasetime::prometheus()))
}

/// Makes each request a step. Only the slowest keep their labels.
async fn as_step(request: Request, next: Next) -> Response {
    let step = async {
        phasetime::label_step(request.uri());
        next.run(request).await
    };
    step.as_step().await
}

#[timed(Phase::Handler)]
async fn orders(Path(customer): Path<u32>) -> Html<String> {
    let orders = dedupe(&query(customer).await);
    Html(render(customer, &orders))
}

/// Stands in for a database that answers in a millisecond or two.
#[timed(Phase::Query)]
async fn query(customer: u32) -> Vec<u32> {
    tokio::time::sleep(Duration::from_millis(1)).await;
    let count = if customer.is_multiple_of(5000) { 60_000 } else { ORDERS_A_PAGE };
    (0..count)
        .map(|order| (order - order % 50 / 49).wrapping_mul(2_654_435_761) ^ customer)
        .collect()
}

#[timed(Phase::Dedupe)]
fn dedupe(orders: &[u32]) -> Vec<u32> {
    let mut distinct = Vec::new();
    for order in orders {
        if !distinct.contains(order) {
            distinct.push(*order);
        }
    }
    distinct
}

#[timed(Phase::Render)]
fn render(customer: u32, orders: &[u32]) -> String {
    let mut page = format!("<h1>Orders of customer {customer}</h1><table>");
    for order in orders.iter().take(ORDERS_A_PAGE as usize) {
        let price = f64::from(order % 100_000) / 100.0;
        _ = write!(page, "<tr><td>{order:08x}<td>{price:.2}");
    }
    page + "</table>"
}
