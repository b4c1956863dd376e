#[phasetime::profile_sections]
enum Phase {
    Load,
}

#[phasetime::timed(Phase::Load)]
fn size() -> usize {
    "four"
}

fn main() {
    let _ = size();
}
