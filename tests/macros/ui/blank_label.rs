#[phasetime::profile_sections]
enum Phase {
    Load,
    #[section(label = " ")]
    Fetch,
}

fn main() {
    phasetime::scope!(Phase::Load);
}
