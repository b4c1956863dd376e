#[phasetime::profile_sections]
enum Phase {
    Load,
}

struct Model;

#[phasetime::timed(Phase::Load, key = 1)]
impl Model {
    fn load() {}
}

fn main() {
    Model::load();
}
