#[phasetime::profile_sections]
enum Phase {
    Load,
    #[section(sampled = true)]
    Fetch,
}

fn main() {
    phasetime::scope!(Phase::Load);
}
