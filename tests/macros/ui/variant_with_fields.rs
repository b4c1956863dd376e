#[phasetime::profile_sections]
enum Phase {
    Load,
    Layer(usize),
}

fn main() {
    phasetime::scope!(Phase::Load);
}
