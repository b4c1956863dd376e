use phasetime::{profile_sections, time, timed};

#[profile_sections]
enum Phase {
    Generate,
    Median,
    Sort,
}

#[timed(Phase::Generate)]
fn generate(count: u64) -> Vec<u64> {
    (0..count).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 44).collect()
}

#[timed(Phase::Median)]
fn median(mut numbers: Vec<u64>) -> u64 {
    time!(Phase::Sort, numbers.sort());
    numbers[numbers.len() / 2]
}

fn main() {
    println!("{}", (1..=50).map(|n| median(generate(n * 5000))).sum::<u64>());
}
