//! A provider binary for the tests of the plugin bridge.

fn main() -> std::io::Result<()> {
    esker_simulator::plugin::serve()
}
