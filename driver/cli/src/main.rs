fn main() -> std::process::ExitCode {
    evocov::main()
}
