//! A program without steps, keys, devices or categories, which never reads its own profile.

fn main() {
    phasetime::time!("outer", phasetime::time!("inner", println!("done")));
}
