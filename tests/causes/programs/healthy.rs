//! Programs with nothing to mend.

use std::{thread, time::Instant};

use phasetime::{TimedExt, step, time};
use tokio::{sync::mpsc, time::sleep};

use crate::{Phase, compute, ms};

crate::programs!(paced_game, quiet_server, batch_job, even_requests);

/// A game that is done early with each frame, and sleeps until the next.
fn paced_game() {
    for _ in 0..15 {
        let (_step, start) = (step(), Instant::now());
        time!(Phase::Update, compute(1000));
        time!(Phase::Physics, compute(1500));
        time!(Phase::Render, compute(1500));
        thread::sleep(ms(16).saturating_sub(start.elapsed()));
    }
}

/// A server that mostly waits for its clients.
#[tokio::main(flavor = "current_thread")]
async fn quiet_server() {
    let (clients, mut listener) = mpsc::channel(1);
    tokio::spawn(async move {
        for _ in 0..15 {
            sleep(ms(20)).await;
            clients.send(()).await.unwrap();
        }
    });
    while listener.recv().timed(Phase::Accept).await.is_some() {
        let request = async {
            time!(Phase::Parse, compute(300));
            time!(Phase::Query, compute(300));
            time!(Phase::Render, compute(300));
        };
        tokio::spawn(request.timed(Phase::Request));
    }
}

fn batch_job() {
    for _ in 0..20 {
        time!(Phase::Compile, {
            time!(Phase::Parse, compute(3000));
            time!(Phase::Search, compute(4000));
            time!(Phase::Store, compute(3000));
        });
    }
}

/// A server whose requests are overlapping steps that all do the same.
#[tokio::main]
async fn even_requests() {
    crate::tails::serve(400, |_| async {
        time!(Phase::Parse, compute(50));
        sleep(ms(20)).timed(Phase::Query).await;
        time!(Phase::Render, compute(50));
    })
    .await;
}
