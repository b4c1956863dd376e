#[phasetime::profile_sections]
enum Phase {
    Load,
}

#[phasetime::timed]
fn load() {}

fn main() {
    load();
}
