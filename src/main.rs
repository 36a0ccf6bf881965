fn main() -> std::process::ExitCode {
    vireo::main()
}
