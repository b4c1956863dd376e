#[phasetime::profile_sections]
enum Phase<const N: usize> {
    Load,
    Fetch,
}

fn main() {
    phasetime::scope!(Phase::<1>::Load);
}
