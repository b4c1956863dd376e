#[phasetime::profile_sections]
enum Phase {
    Load,
}

fn main() {
    phasetime::time!(Phase::Load);
}
