#[phasetime::profile_sections]
enum Phase {
    Load,
}

fn main() {
    let bytes = 1;
    phasetime::enter!(Phase::Load, bytes).finish();
}
