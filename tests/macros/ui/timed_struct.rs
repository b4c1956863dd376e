#[phasetime::profile_sections]
enum Phase {
    Load,
}

#[phasetime::timed(Phase::Load)]
struct Model;

fn main() {
    let _ = Model;
}
