//! A program without steps, keys or devices, which never reads its own profile.

fn main() {
    phasetime::time!("outer", phasetime::time!("inner", println!("done")));
}
