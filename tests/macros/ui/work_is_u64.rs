#[phasetime::profile_sections]
enum Phase {
    Load,
}

fn main() {
    phasetime::scope!(Phase::Load, bytes = "text".len());
}
