#[phasetime::profile_sections(crate = "phasetime")]
enum Phase {
    Load,
    Fetch,
}

fn main() {
    phasetime::scope!(Phase::Load);
}
