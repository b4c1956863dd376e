#[phasetime::profile_sections(enable = false)]
enum Phase {
    Load,
    Fetch,
}

fn main() {
    phasetime::scope!(Phase::Load);
}
