fn main() {
    // The migrations are built in by a macro, which cannot ask for this itself.
    println!("cargo:rerun-if-changed=migrations");
}
