//! Typed views of jobs, steps, nodes and partitions: the one source of what the commands show.
