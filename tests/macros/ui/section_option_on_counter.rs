#[phasetime::profile_counters]
enum Event {
    Load,
    #[counter(gate = "deep")]
    Miss,
}

fn main() {
    phasetime::count!(Event::Load);
}
