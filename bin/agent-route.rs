fn main() -> std::process::ExitCode {
    errand_app::main()
}
