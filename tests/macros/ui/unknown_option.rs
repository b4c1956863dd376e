#[phasetime::profile_sections]
enum Phase {
    Load,
}

#[phasetime::timed(Phase::Load, flop = 2)]
fn load() {}

fn main() {
    load();
}
