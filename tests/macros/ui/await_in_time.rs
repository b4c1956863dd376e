#[phasetime::profile_sections]
enum Phase {
    Load,
}

fn main() {
    let _ = async { phasetime::time!(Phase::Load, std::future::ready(1).await) + 1 };
}
