fn main() -> std::process::ExitCode {
    esker::command_line().run()
}
