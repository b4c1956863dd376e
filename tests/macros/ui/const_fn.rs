#[phasetime::profile_sections]
enum Phase {
    Load,
}

#[phasetime::timed(Phase::Load)]
const fn size() -> usize {
    4
}

fn main() {
    let _ = [0; size()];
}
