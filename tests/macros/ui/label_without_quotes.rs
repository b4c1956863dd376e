#[phasetime::profile_sections]
enum Phase {
    Load,
    #[section(label = fetch)]
    Fetch,
}

fn main() {
    phasetime::scope!(Phase::Load);
}
