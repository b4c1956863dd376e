//! Causes in programs on tokio.

use phasetime::{TimedExt, time};
use tokio::{
    sync::{Mutex, Semaphore, mpsc},
    task::JoinSet,
    time::{sleep, timeout},
};

use crate::{Phase, compute, ms};

crate::programs! {
    slow_downstream, timeouts, exhausted_pool, one_slow_branch, blocking_in_a_future,
    slow_consumer, compute_in_a_future, requests_that_hang,
}

/// Runs `count` requests at once.
async fn serve<F: Future<Output = ()> + Send + 'static>(count: u64, request: impl Fn(u64) -> F) {
    let requests: JoinSet<_> = (0..count).map(|id| request(id).timed(Phase::Request)).collect();
    requests.join_all().await;
}

#[tokio::main]
async fn slow_downstream() {
    serve(50, |_| async {
        time!(Phase::Parse, compute(100));
        sleep(ms(100)).timed(Phase::Query).await;
        time!(Phase::Render, compute(500));
    })
    .await;
}

#[tokio::main]
async fn timeouts() {
    serve(50, |id| async move {
        sleep(ms(5)).timed(Phase::Query).await;
        let upstream = sleep(ms(if id % 5 == 0 { 60_000 } else { 1 })).timed(Phase::Upstream);
        let _ = timeout(ms(400), upstream).await;
        time!(Phase::Render, compute(100));
    })
    .await;
}

#[tokio::main]
async fn exhausted_pool() {
    static CONNECTIONS: Semaphore = Semaphore::const_new(2);
    serve(60, |_| async {
        let _connection = CONNECTIONS.acquire().timed(Phase::Acquire).await;
        sleep(ms(5)).timed(Phase::Query).await;
        time!(Phase::Render, compute(200));
    })
    .await;
}

#[tokio::main]
async fn one_slow_branch() {
    serve(20, |_| async {
        tokio::join!(
            sleep(ms(10)).timed(Phase::Query),
            sleep(ms(200)).timed(Phase::Search),
            sleep(ms(10)).timed(Phase::Upstream),
        );
    })
    .await;
}

#[tokio::main(flavor = "current_thread")]
async fn blocking_in_a_future() {
    for _ in 0..10 {
        serve(1, |_| async {
            async { std::thread::sleep(ms(20)) }.timed(Phase::Read).await;
            sleep(ms(1)).timed(Phase::Query).await;
        })
        .await;
    }
}

#[tokio::main]
async fn slow_consumer() {
    let (sender, mut receiver) = mpsc::channel(1);
    let consumer = tokio::spawn(async move {
        while receiver.recv().await.is_some() {
            sleep(ms(4)).timed(Phase::Consume).await;
        }
    });
    serve(40, move |_| {
        let sender = sender.clone();
        async move {
            time!(Phase::Produce, compute(100));
            sender.send(()).timed(Phase::Send).await.unwrap();
        }
    })
    .await;
    consumer.await.unwrap();
}

#[tokio::main(flavor = "current_thread")]
async fn compute_in_a_future() {
    tokio::spawn(sleep(ms(60_000)).timed(Phase::Poll));
    for _ in 0..10 {
        serve(1, |_| async {
            sleep(ms(1)).timed(Phase::Query).await;
            time!(Phase::Render, compute(20_000));
        })
        .await;
    }
}

/// A server that works well for a while, and is stopped while its last requests wait for a lock.
#[tokio::main]
async fn requests_that_hang() {
    static TABLE: Mutex<()> = Mutex::const_new(());
    let request = |_| async {
        sleep(ms(2)).timed(Phase::Query).await;
        drop(TABLE.lock().timed(Phase::Lock).await);
    };
    serve(20, request).await;
    let _held = TABLE.lock().await;
    tokio::spawn(serve(20, request));
    sleep(ms(400)).await;
    std::process::exit(0);
}
