//! A game without a window, which stutters once a second. `docs/guides/game.md` follows it.
//!
//! ```sh
//! cargo run --release --example game --features timing -- [--benchmark] [--passes N]
//! ```
//!
//! `--benchmark` plays a few frames as fast as it can, and never saves. `--passes` sets how often
//! each frame looks for collisions.

use std::error::Error;
use std::hint::black_box;
use std::thread::sleep;
use std::time::{Duration, Instant};

use phasetime::{profile_sections, time, timed};

const FRAME_TIME: Duration = Duration::from_micros(16_667);
const SIDE: usize = 512;

#[profile_sections]
enum Phase {
    Steer,
    Collide,
    Draw,
    Autosave,
    #[section(category = "idle")]
    Vsync,
}

#[derive(Clone, Copy)]
struct Ball {
    x: f32,
    y: f32,
    heading: f32,
}

impl Ball {
    fn squared_distance(&self, other: &Self) -> f32 {
        (self.x - other.x).powi(2) + (self.y - other.y).powi(2)
    }
}

/// Turns each ball a little towards the heading of the nearest one that has moved, and moves it.
#[timed(Phase::Steer)]
fn steer(balls: &mut [Ball]) {
    for at in 0..balls.len() {
        let nearest =
            balls[..at].iter().min_by_key(|other| balls[at].squared_distance(other) as u32);
        let wanted = nearest.unwrap_or(&balls[at]).heading;
        let ball = &mut balls[at];
        ball.heading += (wanted - ball.heading) / 10.0;
        ball.x = (ball.x + ball.heading.cos()).rem_euclid(SIDE as f32);
        ball.y = (ball.y + ball.heading.sin()).rem_euclid(SIDE as f32);
    }
}

/// Swaps the headings of any two balls that touch.
#[timed(Phase::Collide)]
fn collide(balls: &mut [Ball]) {
    for at in 1..balls.len() {
        let (earlier, later) = balls.split_at_mut(at);
        for other in later {
            let ball = &mut earlier[at - 1];
            if ball.squared_distance(other) < 16.0 {
                std::mem::swap(&mut ball.heading, &mut other.heading);
            }
        }
    }
}

/// Fades the last picture, and adds a glow around each ball.
#[timed(Phase::Draw)]
fn draw(balls: &[Ball], screen: &mut [f32]) {
    screen.iter_mut().for_each(|pixel| *pixel /= 2.0 + *pixel);
    for ball in balls {
        for (right, down) in (0..24).flat_map(|down| (0..24).map(move |right| (right, down))) {
            let (x, y) = ((ball.x as usize + right) % SIDE, (ball.y as usize + down) % SIDE);
            screen[y * SIDE + x] += 1.0 / (1 + right.abs_diff(12) + down.abs_diff(12)) as f32;
        }
    }
    black_box(screen);
}

/// Stands in for writing the game to a slow disk, which is the cause of the stutter.
#[timed(Phase::Autosave)]
fn autosave() {
    sleep(Duration::from_millis(120));
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut is_benchmark, mut passes) = (false, 1_u32);
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--benchmark" => is_benchmark = true,
            "--passes" => passes = arguments.next().ok_or("--passes needs a number")?.parse()?,
            _ => return Err("usage: game [--benchmark] [--passes N]".into()),
        }
    }

    let mut random = fastrand::Rng::with_seed(1);
    let mut place = || random.f32() * SIDE as f32;
    let mut balls = [(); 2400].map(|()| Ball { x: place(), y: place(), heading: place() });
    let mut screen = vec![0.0; SIDE * SIDE];
    let frames = if is_benchmark { 100 } else { 240 };
    for frame in 1..=frames {
        let _step = phasetime::step();
        let next_frame = Instant::now() + FRAME_TIME;
        steer(&mut balls);
        (0..passes).for_each(|_| collide(&mut balls));
        draw(&balls, &mut screen);
        if is_benchmark {
            continue;
        }
        if frame % 60 == 0 {
            autosave();
        }
        time!(Phase::Vsync, sleep(next_frame.saturating_duration_since(Instant::now())));
    }
    Ok(())
}
