#[phasetime::profile_sections]
enum Phase {
    Load,
}

trait Source {
    #[phasetime::timed(Phase::Load)]
    fn read(&self);
}

fn main() {
    let _ = |source: &dyn Source| source.read();
}
