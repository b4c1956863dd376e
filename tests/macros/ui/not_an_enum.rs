#[phasetime::profile_sections]
struct Phase;

fn main() {
    let _ = Phase;
}
