#[global_allocator]
static ALLOCATOR: dryrack::Allocator = dryrack::Allocator;

fn main() -> std::process::ExitCode {
    dryrack::main()
}
