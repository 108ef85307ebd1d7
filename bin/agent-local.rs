fn main() -> std::process::ExitCode {
    errand_local::main()
}
