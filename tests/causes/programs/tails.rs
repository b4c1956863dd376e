//! Programs in which one section takes most of the time, and another makes a few steps slow.

use std::thread;

use phasetime::{TimedExt, label_step, step, time};
use tokio::{task::JoinSet, time::sleep};

use crate::{Phase, compute, ms};

crate::programs!(rare_wait_in_requests, rare_request_holds_the_thread, rare_flush_in_frames);

const CLIENTS: u64 = 8;

/// Runs the requests with ids from 1 to `count` as steps, for clients that each send one at a time.
pub async fn serve<F: Future<Output = ()> + Send + 'static>(count: u64, request: fn(u64) -> F) {
    let client = |first: u64| async move {
        for id in (first..=count).step_by(CLIENTS as usize) {
            let labelled = async {
                label_step(id);
                request(id).await;
            };
            labelled.as_step().await;
        }
    };
    JoinSet::from_iter((1..=CLIENTS).map(client)).join_all().await;
}

#[tokio::main]
async fn rare_wait_in_requests() {
    serve(400, |id| async move {
        sleep(ms(10)).timed(Phase::Query).await;
        if id % 100 == 0 {
            sleep(ms(250)).timed(Phase::Upstream).await;
        }
        time!(Phase::Render, compute(50));
    })
    .await;
}

/// A rare request holds the thread. The others that are open meanwhile are just as slow, and spend
/// that time in `query`.
#[tokio::main(flavor = "current_thread")]
async fn rare_request_holds_the_thread() {
    serve(400, |id| async move {
        time!(Phase::Compile, thread::sleep(ms(if id % 100 == 50 { 200 } else { 0 })));
        sleep(ms(5)).timed(Phase::Query).await;
    })
    .await;
}

fn rare_flush_in_frames() {
    for frame in 1..=200 {
        let _step = step();
        time!(Phase::Physics, compute(5000));
        time!(Phase::Store, key = "append", compute(50));
        if frame % 50 == 0 {
            time!(Phase::Store, key = "flush", thread::sleep(ms(100)));
        }
    }
}
