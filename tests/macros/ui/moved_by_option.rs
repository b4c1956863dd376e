#[phasetime::profile_sections]
enum Phase {
    Load,
}

#[phasetime::timed(Phase::Load, flops = volume(sides))]
fn rank(sides: Vec<u64>) -> usize {
    sides.len()
}

fn volume<T>(_: T) -> u64 {
    0
}

fn main() {
    rank(Vec::new());
}
