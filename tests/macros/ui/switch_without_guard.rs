#[phasetime::profile_sections]
enum Phase {
    Load,
}

fn main() {
    phasetime::switch!(Phase::Load);
}
