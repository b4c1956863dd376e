struct Model;

#[phasetime::timed("load")]
impl Model {
    fn load() {}
    async fn fetch() {}
}

fn main() {}
