#[phasetime::profile_sections]
enum Phase {
    Load,
}

fn main() {
    phasetime::count!(Phase::Load);
}
