#[phasetime::profile_sections]
enum Phase {
    Load,
    #[section(label = "load")]
    Fetch,
}

fn main() {
    phasetime::scope!(Phase::Load);
}
