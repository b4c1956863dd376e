#[phasetime::profile_sections]
enum Phase {
    Load,
    #[section(categroy = "io")]
    Fetch,
}

fn main() {
    phasetime::scope!(Phase::Load);
}
