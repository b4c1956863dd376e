#[phasetime::profile_sections]
enum Phase {
    Load,
}

fn main() {
    phasetime::record!(Phase::Load, calls = 2);
}
