enum Phase {
    Load,
}

#[phasetime::timed(Phase::Load)]
fn load() {}

fn main() {
    load();
}
