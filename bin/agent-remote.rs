fn main() -> std::process::ExitCode {
    errand_remote::main()
}
