#[phasetime::profile_sections]
enum Phase {
    Load,
    #[section(label = "a")]
    #[section(label = "b")]
    Fetch,
}

fn main() {
    phasetime::scope!(Phase::Load);
}
