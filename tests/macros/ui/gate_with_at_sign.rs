#[phasetime::profile_sections]
enum Phase {
    Load,
    #[section(gate = "@deep")]
    Fetch,
}

fn main() {
    phasetime::scope!(Phase::Load);
}
