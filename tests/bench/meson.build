# Benchmarks written in C. They are built only on demand.
